// SPDX-License-Identifier: GPL-2.0
/*
 * The model, for fit.py to try coefficients on. It reads pairs of lines: a
 * profile's path, and the figures of model/coefficients.h in their order. For
 * each it prints the verdict, the loss, its range, and the part that is layout.
 */
#include <err.h>
#include <stdio.h>
#include <string.h>

#include "model/cause/cause.h"
#include "model/cause/table.h"
#include "model/verdict/analyse.h"
#include "profile/file.h"

#define MAX_COEFFICIENTS 64

double coefficients[MAX_COEFFICIENTS];

static void set_coefficients(char *text)
{
	for (int i = 0; i < MAX_COEFFICIENTS; i++)
		coefficients[i] = strtod(text, &text);
}

static void evaluate(const struct profile *profile)
{
	static const char *const verdicts[] = {
		[VERDICT_FINE] = "fine", [VERDICT_SLOWED] = "slowed", [VERDICT_UNKNOWN] = "unknown"
	};
	struct findings findings;
	double in_program = 0;

	analyse(profile, &findings);
	for_each_row(cause, &findings.causes)
		if (cause_types[cause->id]->stage == STAGE_USE)
			in_program += cause->lost.mid;
	printf("%s %.7f %.7f %.7f %.7f\n", verdicts[findings.verdict], findings.lost.mid,
	       findings.lost.low, findings.lost.high, in_program);
	findings_free(&findings);
}

int main(void)
{
	char *path = NULL, *figures = NULL, *loaded = xstrdup("");
	size_t path_size = 0, figures_size = 0;
	struct profile profile = { 0 };

	while (getline(&path, &path_size, stdin) > 0 &&
	       getline(&figures, &figures_size, stdin) > 0) {
		path[strcspn(path, "\n")] = '\0';
		if (strcmp(path, loaded) != 0) {
			char *error;

			profile_free(&profile);
			error = profile_read(path, &profile);
			if (error)
				errx(1, "%s", error);
			free(loaded);
			loaded = xstrdup(path);
		}
		set_coefficients(figures);
		evaluate(&profile);
	}
	profile_free(&profile);
	free(loaded);
	free(path);
	free(figures);
	return 0;
}

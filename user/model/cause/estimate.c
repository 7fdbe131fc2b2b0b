// SPDX-License-Identifier: GPL-2.0
/* Runs every cause's estimator. */
#include "model/account/split.h"
#include "model/cause/estimate.h"
#include "model/memory/survey.h"

struct estimate estimate_causes(const struct profile *profile, enum scenario scenario)
{
	struct estimate estimate = { .accounts = split_run(profile, scenario) };
	const struct accounts *accounts = &estimate.accounts;

	estimate.survey = (struct survey){ survey_stalls(accounts), survey_layout(accounts) };
	estimate.excess = xcalloc(accounts->threads.nr, sizeof(*estimate.excess));
	for (int cause = 0; cause < NR_CAUSES; cause++) {
		double *excess_ns = cause_types[cause]->excess_ns(accounts, &estimate.survey);

		for (size_t id = 0; id < accounts->threads.nr; id++)
			estimate.excess[id].ns[cause] = excess_ns[id];
		free(excess_ns);
		if (cause_types[cause]->blame)
			cause_types[cause]->blame(accounts, &estimate.survey,
						  &estimate.blames[cause]);
	}
	return estimate;
}

void estimate_free(struct estimate *estimate)
{
	accounts_free(&estimate->accounts);
	stall_survey_free(&estimate->survey.stalls);
	layout_survey_free(&estimate->survey.layout);
	free(estimate->excess);
	for (int cause = 0; cause < NR_CAUSES; cause++)
		free(estimate->blames[cause].rows);
}

// SPDX-License-Identifier: GPL-2.0
/* Folded stacks, as flame graph tools read them: "main;load;[refaults] MICROSECONDS". */
#include <math.h>

#include "base/clock.h"
#include "base/table.h"
#include "report/flame.h"
#include "report/report.h"
#include "report/words.h"

/* The format has no way to quote its separator. */
static void put_name(const char *name, FILE *out)
{
	for (; *name; name++) {
		if (*name == ';')
			fputs("\\x3b", out);
		else
			fputc(*name, out);
	}
	fputc(';', out);
}

static void put_stack(const struct flame *flame, int64_t node, FILE *out)
{
	if (flame->rows[node].parent != NONE)
		put_stack(flame, flame->rows[node].parent, out);
	put_name(flame->rows[node].name, out);
}

void report_folded(const struct findings *findings, FILE *out)
{
	struct flame flame = flame_of(findings);

	for_each_row(node, &flame) {
		for (int cause = 0; cause < NR_CAUSES; cause++) {
			double us = round(node->lost[cause] * findings->wall_ns / NSEC_PER_USEC);

			if (us < 1)
				continue;
			put_stack(&flame, node - flame.rows, out);
			fprintf(out, "[%s] %.0f\n", cause_id(cause), us);
		}
	}
	flame_free(&flame);
}

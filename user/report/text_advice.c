// SPDX-License-Identifier: GPL-2.0
/* The text report's advice. */
#include "report/sentences.h"
#include "report/terminal.h"

#define ADVICE_INDENT 5

void put_advice(const struct terminal *terminal, const struct findings *findings)
{
	if (!findings->advice.nr)
		return;
	put(terminal, PLAIN, "\n");
	put(terminal, BOLD, "What to do");
	put(terminal, DIM, " ('memperf verify -- COMMAND' times the settings and allocators)\n");
	for_each_row(advice, &findings->advice) {
		char *outcome = outcome_sentence(advice);

		put(terminal, PLAIN, "  %d. ", (int)(advice - findings->advice.rows) + 1);
		if (advice->line) {
			/* Never wrapped, so that it can be pasted. */
			put(terminal, GREEN, "%s\n", advice->line);
			put_paragraph(terminal, PLAIN, ADVICE_INDENT, advice->text);
		} else {
			put_rest_of_paragraph(terminal, PLAIN, ADVICE_INDENT, advice->text);
		}
		put_paragraph(terminal, DIM, ADVICE_INDENT, outcome);
		free(outcome);
	}
}

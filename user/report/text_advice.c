// SPDX-License-Identifier: GPL-2.0
/* The text report's advice. */
#include "report/terminal.h"

void put_advice(const struct terminal *terminal, const struct findings *findings)
{
	for_each_row(advice, &findings->advice)
		put_paragraph(terminal, PLAIN, 2, advice->text);
}

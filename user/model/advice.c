// SPDX-License-Identifier: GPL-2.0
#include "model/advice.h"

void find_advice(struct findings *findings)
{
	(void)findings;
}

void advice_free(struct advice *advice)
{
	free(advice->text);
	free(advice->line);
	for_each_row(setting, &advice->env)
		free(setting->value);
	free(advice->env.rows);
}

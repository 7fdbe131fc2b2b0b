/* SPDX-License-Identifier: GPL-2.0 */
/* What would win back the time lost. */
#ifndef MODEL_ADVICE_H
#define MODEL_ADVICE_H

#include "model/findings.h"

/* Fills findings->advice from the rest of them. */
void find_advice(struct findings *findings);
void advice_free(struct advice *advice);

#endif

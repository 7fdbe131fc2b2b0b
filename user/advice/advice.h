/* SPDX-License-Identifier: GPL-2.0 */
/* What would win back the time lost. */
#ifndef ADVICE_ADVICE_H
#define ADVICE_ADVICE_H

#include "base/arithmetic.h"
#include "model/range.h"

/* Of the run: a smaller gain is not worth anyone's time, and could not be measured. */
#define MIN_ADVISED_GAIN 0.02

/* advice.c. Fills findings->advice from the rest of them. */
void find_advice(struct findings *findings);
void advice_free(struct findings *findings);
/* Nothing, if it was not measured. */
struct range loss_to(const struct findings *findings, enum cause cause);

/* tunables.c. Leaves the text NULL if no setting of this allocator would help. */
void advise_settings(const struct findings *findings, struct advice *advice);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MODEL_TIME_PHASES_H
#define MODEL_TIME_PHASES_H

#include "model/findings.h"

void find_phases(struct findings *findings);
/* The slowed phase that lost most, if the whole run's verdict hides it; or NULL. */
const struct phase *hidden_phase(const struct findings *findings);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* The model's way in. */
#ifndef MODEL_VERDICT_ANALYSE_H
#define MODEL_VERDICT_ANALYSE_H

#include "model/findings.h"

/* For findings_free(). */
void analyse(const struct profile *profile, struct findings *findings);

#endif

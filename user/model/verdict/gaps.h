/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MODEL_VERDICT_GAPS_H
#define MODEL_VERDICT_GAPS_H

#include "model/cause/estimate.h"

/* GAP_NONE if the cause was measured. The subject must have been chosen. */
enum gap_reason gap_of(const struct estimate *estimate, const struct findings *findings,
		       enum cause cause);

#endif

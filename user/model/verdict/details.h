/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MODEL_VERDICT_DETAILS_H
#define MODEL_VERDICT_DETAILS_H

#include "model/time/critical_path.h"

void find_details(const struct estimate *estimate, const struct outcome *outcome,
		  struct findings *findings);

#endif

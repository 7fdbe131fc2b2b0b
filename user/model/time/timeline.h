/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MODEL_TIME_TIMELINE_H
#define MODEL_TIME_TIMELINE_H

#include "model/time/critical_path.h"

/* Both arrays are by scenario. */
void find_timeline(const struct estimate *estimates, const struct outcome *outcomes,
		   struct findings *findings);

#endif

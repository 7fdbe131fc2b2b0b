/* SPDX-License-Identifier: GPL-2.0 */
/* What the causes that share the layout's answer have in common. */
#ifndef MODEL_CAUSE_PLACEMENT_H
#define MODEL_CAUSE_PLACEMENT_H

#include "model/cause/cause.h"

double *placement_excess_ns(const struct accounts *accounts, const struct survey *survey,
			    enum gain gain);
void blame_placement(const struct accounts *accounts, const struct survey *survey, enum gain gain,
		     struct blames *blames);

#endif

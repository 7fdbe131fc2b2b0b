/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MODEL_VERDICT_EVIDENCE_H
#define MODEL_VERDICT_EVIDENCE_H

#include "model/time/critical_path.h"

void find_cause_sites(const struct estimate *estimate, const struct outcome *outcome,
		      struct findings *findings, struct cause_finding *cause);
void find_sharing_sites(const struct estimate *estimate, struct findings *findings);

#endif

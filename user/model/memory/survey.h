/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MODEL_MEMORY_SURVEY_H
#define MODEL_MEMORY_SURVEY_H

#include "model/memory/stall.h"

struct stall_survey survey_stalls(const struct accounts *accounts);
void stall_survey_free(struct stall_survey *survey);

#endif

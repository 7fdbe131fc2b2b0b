/* SPDX-License-Identifier: GPL-2.0 */
#ifndef REPORT_JSON_H
#define REPORT_JSON_H

#include "report/json_values.h"

/* The whole report. */
json_t *findings_object(const struct findings *findings);

#endif

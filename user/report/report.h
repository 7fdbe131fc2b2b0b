/* SPDX-License-Identifier: GPL-2.0 */
/* Findings in each format. The caller checks the stream for errors. */
#ifndef REPORT_REPORT_H
#define REPORT_REPORT_H

#include <stdio.h>

#include "model/findings.h"

void report_text(const struct findings *findings, FILE *out);
void report_json(const struct findings *findings, FILE *out);

#endif

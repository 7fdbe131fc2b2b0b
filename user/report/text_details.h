/* SPDX-License-Identifier: GPL-2.0 */
/* The tables below the text report's first screen. */
#ifndef REPORT_TEXT_DETAILS_H
#define REPORT_TEXT_DETAILS_H

#include "report/terminal.h"

void put_runs(const struct terminal *terminal, const struct findings *findings);
void put_details(const struct terminal *terminal, const struct findings *findings);

#endif

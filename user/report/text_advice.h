/* SPDX-License-Identifier: GPL-2.0 */
#ifndef REPORT_TEXT_ADVICE_H
#define REPORT_TEXT_ADVICE_H

#include "report/terminal.h"

void put_advice(const struct terminal *terminal, const struct findings *findings);

#endif

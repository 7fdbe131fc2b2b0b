/* SPDX-License-Identifier: GPL-2.0 */
#ifndef REPORT_TEXT_MEMORY_H
#define REPORT_TEXT_MEMORY_H

#include "report/terminal.h"

void put_memory(const struct terminal *terminal, const struct findings *findings);

#endif

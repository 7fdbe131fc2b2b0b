/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MODEL_MEMORY_SHARING_H
#define MODEL_MEMORY_SHARING_H

#include "model/memory/stall.h"

/*
 * Adds the contended lines among one process's @samples to @lines. Each sample on such a line
 * is marked with the kind of sharing, and keeps only the time that the sharing cost it.
 */
void find_contended_lines(const struct accounts *accounts, struct stalls samples,
			  struct line_findings *lines);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
#ifndef AGENT_NEW_CODE_H
#define AGENT_NEW_CODE_H

#include <stdbool.h>
#include <stdint.h>

#pragma GCC visibility push(hidden)

extern uintptr_t loader_start, loader_bytes;

void new_code_init(void);
/* For each allocation that the loader makes. */
void new_code_check(void);

#pragma GCC visibility pop

static inline bool is_loader(uintptr_t address)
{
	return address - loader_start < loader_bytes;
}

#endif

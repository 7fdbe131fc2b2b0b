/* SPDX-License-Identifier: GPL-2.0 */
/* A private copy of the profiled process's memory, made a page at a time as a trace touches it. */
#ifndef EMULATOR_MEMORY_H
#define EMULATOR_MEMORY_H

#include <stdbool.h>
#include <stdint.h>
#include <unicorn/unicorn.h>

/* Later accesses copy each page anew. */
void memory_forget(void);
/*
 * The copy of the byte at @address, and of the rest of its page. NULL if no process has such an
 * address, or the trace has used up its pages.
 */
uint8_t *memory_at(uc_engine *engine, uint64_t address);
/* Makes the copy of these bytes ready for the engine. */
bool memory_load(uc_engine *engine, uint64_t address, size_t size);
bool memory_read(uc_engine *engine, void *to, uint64_t from, size_t size);
bool memory_write(uc_engine *engine, uint64_t to, const void *from, size_t size);
/* No more regions can be added, so later traces may fail. */
bool memory_is_spent(void);
/* Pages that have been given back to the kernel. */
size_t memory_nr_dropped(void);

#endif

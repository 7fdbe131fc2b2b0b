/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KERNEL_EXECUTABLE_H
#define KERNEL_EXECUTABLE_H

#include <stdbool.h>

/* The file that execvp() would run, to be freed; NULL if there is none. */
char *find_executable(const char *name);
bool is_32_bit_command(const char *name);

#endif

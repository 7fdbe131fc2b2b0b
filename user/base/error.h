/* SPDX-License-Identifier: GPL-2.0 */
/* Telling the user what went wrong. */
#ifndef BASE_ERROR_H
#define BASE_ERROR_H

#include "base/compiler.h"

#define EXIT_USAGE 2

/* Prints "PROGRAM: MESSAGE" to standard error. */
__printf(1, 2) void complain(const char *format, ...);

#endif

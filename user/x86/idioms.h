/* SPDX-License-Identifier: GPL-2.0 */
#ifndef X86_IDIOMS_H
#define X86_IDIOMS_H

#include "x86/decode.h"

/* Spin locks wait in this instruction. */
bool follows_pause(const struct code_window *code);
/* Of the system call that @code ends with; NONE if there is none, or its number is not there. */
long syscall_number(const struct code_window *code);

#endif

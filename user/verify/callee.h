/* SPDX-License-Identifier: GPL-2.0 */
#ifndef VERIFY_CALLEE_H
#define VERIFY_CALLEE_H

#include <stdint.h>
#include <sys/types.h>

/* The function that the call before @return_address went to; 0 if that cannot be told. */
uint64_t callee_of(pid_t pid, uint64_t return_address);

#endif

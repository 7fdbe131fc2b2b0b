/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KERNEL_STACK_H
#define KERNEL_STACK_H

/* Calls @function on a stack of the usual size, whatever 'ulimit -s' says. Returns its result. */
int call_on_full_stack(int (*function)(void *arg), void *arg);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SHIM_LINUX_COMPILER_H
#define SHIM_LINUX_COMPILER_H

#define unlikely(condition) __builtin_expect(!!(condition), 0)
#define READ_ONCE(value) (*(const volatile __typeof__(value) *)&(value))

#endif

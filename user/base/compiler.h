/* SPDX-License-Identifier: GPL-2.0 */
/* The kernel's everyday macros, for user space. */
#ifndef BASE_COMPILER_H
#define BASE_COMPILER_H

#ifndef ARRAY_SIZE
#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#endif
#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)
#define barrier() __asm__ volatile("" ::: "memory")

#define READ_ONCE(x) (*(const volatile __typeof__(x) *)&(x))
#define WRITE_ONCE(x, value) (*(volatile __typeof__(x) *)&(x) = (value))
#define load_acquire(p) __atomic_load_n(p, __ATOMIC_ACQUIRE)
#define store_release(p, value) __atomic_store_n(p, value, __ATOMIC_RELEASE)
#define try_cmpxchg(p, old, new) __sync_bool_compare_and_swap(p, old, new)

#define __printf(string, first) __attribute__((format(printf, string, first)))

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* Units of memory. */
#ifndef BASE_SIZES_H
#define BASE_SIZES_H

#define KIB 1024UL
#define MIB (1024 * KIB)

#define LINE_BYTES 64UL
#define PAGE_BYTES (4 * KIB)
#define HUGE_PAGE_BYTES (2 * MIB)

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* The value of an index that names no row, and of a figure that was not measured. */
#ifndef BASE_NONE_H
#define BASE_NONE_H

#define NONE (-1)

#endif

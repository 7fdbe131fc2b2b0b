/* SPDX-License-Identifier: GPL-2.0 */
#ifndef REPORT_OBSTACLES_H
#define REPORT_OBSTACLES_H

#include "profile/profile.h"

struct obstacle_words {
	const char *id;
	const char *what;    /* follows "the program, which" */
	const char *remedy;  /* a sentence; NULL if there is none */
	const char *to_swap; /* how to give such a program another allocator; NULL: LD_PRELOAD */
};

extern const struct obstacle_words obstacle_words[NR_OBSTACLES];

#endif

/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RECORD_COMMAND_OFFERS_H
#define RECORD_COMMAND_OFFERS_H

#include "memperf/segment.h"

struct offers {
	struct board *board; /* NULL if it could not be made */
	int board_fd;
	char file_name[48];
	/* What the board should say. Any recorded process can write to the board itself. */
	struct own_offer {
		int fd; /* -1: none */
		int nr_turns_stuck;
	} own[NR_OFFERS];
};

/* Fills in the session's pid and board_fd. This process has to be the one that refills. */
void offers_open(struct offers *offers, struct session *session);
/* The descriptor of the earliest segment that an agent has filled, to be closed; or -1. */
int offers_take(struct offers *offers);
/* Replaces those that have been taken or abandoned. */
void offers_refill(struct offers *offers);
void offers_close(struct offers *offers);

#endif

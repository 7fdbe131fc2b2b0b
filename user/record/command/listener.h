/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RECORD_COMMAND_LISTENER_H
#define RECORD_COMMAND_LISTENER_H

#include <sys/types.h>

#include "memperf/segment.h"
#include "profile/profile.h"

struct listener {
	struct session session;
	int fd;
	TABLE_OF(struct connection {
		int fd;
		int64_t accepted_ns;
	})
	pending; /* have not said hello yet */
};

int listener_open(struct listener *listener);
/* The next segment that an agent has sent, mapped, and whose it is; NULL if there is none. */
struct segment *listener_receive(struct listener *listener, pid_t *pid);
void listener_close(struct listener *listener);

#endif

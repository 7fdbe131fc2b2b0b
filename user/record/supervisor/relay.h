/* SPDX-License-Identifier: GPL-2.0 */
/* Passes on the signals that the command did not get by itself. */
#ifndef RECORD_SUPERVISOR_RELAY_H
#define RECORD_SUPERVISOR_RELAY_H

#include <signal.h>
#include <stdbool.h>
#include <sys/signalfd.h>

#include "base/table.h"

struct held_signal {
	int number;
	int64_t due_ns;
	bool was_for_group;
	bool has_value;
	union sigval value;
};

/* Starts as zeroes. The oldest is first. */
struct relay {
	TABLE_OF(struct held_signal);
};

void relay_hold(struct relay *relay, const struct signalfd_siginfo *signal);
/* The whole group was sent @number. Our own copy must be held by now. */
void relay_note_group(struct relay *relay, int number, bool reached_command);
/* Removes the oldest signal, if it was due by @time_ns. */
bool relay_take_due(struct relay *relay, int64_t time_ns, struct held_signal *signal);
void relay_send(const struct held_signal *signal, pid_t command);

#endif

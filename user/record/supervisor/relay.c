// SPDX-License-Identifier: GPL-2.0
/*
 * Nothing in a signal says whether it was sent to one process or to its group. So each is held for
 * a moment, and dropped if the command's parent, which is in the same group, has had it too.
 */
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "record/supervisor/relay.h"

/* timeout(1) signals its child and then its group, and may be preempted in between. */
#define HOLD_NS (100 * NSEC_PER_MSEC)

static void drop(struct relay *relay, size_t index)
{
	struct held_signal *signal = &relay->rows[index];

	memmove(signal, signal + 1, (--relay->nr - index) * sizeof(*signal));
}

/* Drops the newest one of that number. Returns whether there was one. */
static bool drop_one(struct relay *relay, int number)
{
	for (size_t index = relay->nr; index--;) {
		if (relay->rows[index].number == number && !relay->rows[index].was_for_group) {
			drop(relay, index);
			return true;
		}
	}
	return false;
}

/* Real-time signals queue. Copies of any other merge into one, as they do in the kernel. */
static bool drop_copies(struct relay *relay, int number)
{
	bool any = drop_one(relay, number);

	while (number < SIGRTMIN && drop_one(relay, number))
		continue;
	return any;
}

void relay_hold(struct relay *relay, const struct signalfd_siginfo *signal)
{
	if (signal->ssi_signo == SIGCONT) {
		drop_copies(relay, SIGTSTP);
		drop_copies(relay, SIGTTIN);
		drop_copies(relay, SIGTTOU);
	}
	push_row(relay, .number = (int)signal->ssi_signo, .due_ns = monotonic_ns() + HOLD_NS,
		 .has_value = signal->ssi_code == SI_QUEUE,
		 .value.sival_ptr = (void *)signal->ssi_ptr);
}

void relay_note_group(struct relay *relay, int number, bool reached_command)
{
	if (drop_copies(relay, number) && !reached_command)
		push_row(relay, .number = number, .due_ns = monotonic_ns(), .was_for_group = true);
}

bool relay_take_due(struct relay *relay, int64_t time_ns, struct held_signal *signal)
{
	if (!relay->nr || relay->rows->due_ns > time_ns)
		return false;
	*signal = *relay->rows;
	drop(relay, 0);
	return true;
}

void relay_send(const struct held_signal *signal, pid_t command)
{
	/* Run by itself from a shell, it would have led the job's group from the start. */
	if (signal->was_for_group && getpgid(command) == command)
		killpg(command, signal->number);
	else if (signal->has_value)
		sigqueue(command, signal->number, signal->value);
	else
		kill(command, signal->number);
}

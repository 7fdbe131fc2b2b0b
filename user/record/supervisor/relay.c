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

static void drop(struct relay *relay, struct held_signal *signal)
{
	memmove(signal, signal + 1, (relay->rows + --relay->nr - signal) * sizeof(*signal));
}

/* The oldest from @index on that is not yet known to be the group's; NULL if there is none. */
static struct held_signal *find(struct relay *relay, size_t index, int number)
{
	for (; index < relay->nr; index++)
		if (relay->rows[index].number == number && !relay->rows[index].was_for_group)
			return &relay->rows[index];
	return NULL;
}

static void drop_all(struct relay *relay, size_t index, int number)
{
	struct held_signal *signal;

	while ((signal = find(relay, index, number)))
		drop(relay, signal);
}

void relay_hold(struct relay *relay, const struct signalfd_siginfo *signal)
{
	/* As in the kernel, this cancels any stop that has not happened yet. */
	if (signal->ssi_signo == SIGCONT) {
		drop_all(relay, 0, SIGTSTP);
		drop_all(relay, 0, SIGTTIN);
		drop_all(relay, 0, SIGTTOU);
	}
	push_row(relay, .number = (int)signal->ssi_signo, .due_ns = monotonic_ns() + HOLD_NS,
		 .has_value = signal->ssi_code == SI_QUEUE,
		 .value.sival_ptr = (void *)signal->ssi_ptr);
}

void relay_note_group(struct relay *relay, int number, bool reached_command)
{
	struct held_signal *signal = find(relay, 0, number);

	if (!signal)
		return;
	/* Real-time signals queue. Copies of any other merge into one, as they do in the kernel. */
	if (number < SIGRTMIN)
		drop_all(relay, signal - relay->rows + 1, number);
	if (reached_command)
		drop(relay, signal);
	else
		signal->was_for_group = true;
}

bool relay_take_due(struct relay *relay, int64_t time_ns, struct held_signal *signal)
{
	if (!relay->nr || relay->rows->due_ns > time_ns)
		return false;
	*signal = *relay->rows;
	drop(relay, relay->rows);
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

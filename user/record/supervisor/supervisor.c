// SPDX-License-Identifier: GPL-2.0
/* Stands in for the command, whatever becomes of the recorder. It opens and parses no file. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "kernel/stack.h"
#include "record/supervisor/supervisor.h"

/* Patience is counted in ticks, which do not pass while this process is stopped. */
#define TICK_NS (250 * NSEC_PER_MSEC)
/* A recorder that uses no CPU for 5 s is hung, and so is one that takes 2 minutes to finish. */
#define MAX_IDLE_TICKS 20
#define MAX_LATE_TICKS 480
/* A signal that comes sooner after the command's end was meant for the command. */
#define INTERRUPTIBLE_AFTER_NS (2 * NSEC_PER_SEC)

/* One of ours in the place of a closed stream would be written to. The command finds it closed. */
static void fill_closed_streams(void)
{
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0)
			open("/", O_PATH | O_CLOEXEC);
}

int supervisor_open(struct supervisor *supervisor, bool has_command)
{
	struct inheritance *inheritance = &supervisor->inheritance;
	sigset_t all;
	int ends[2];

	*supervisor = (struct supervisor){ .has_command = has_command, .wait_status = NONE };
	fill_closed_streams();
	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, &inheritance->mask);
	/* If it were ignored, the kernel would discard exit statuses. */
	sigaction(SIGCHLD, &(struct sigaction){ .sa_handler = SIG_DFL }, &inheritance->sigchld);
	supervisor->progress = mmap(NULL, sizeof(struct progress), PROT_READ | PROT_WRITE,
				    MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	supervisor->signals = signalfd(-1, &all, SFD_NONBLOCK | SFD_CLOEXEC);
	if (supervisor->progress == MAP_FAILED || supervisor->signals < 0 ||
	    socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
		return -errno;
	supervisor->link = ends[0];
	inheritance->link = ends[1];
	inheritance->supervisor = getpid();
	return 0;
}

/* Lets a signal that is pending have its effect. */
static void let_through(int number)
{
	sigset_t only;

	sigemptyset(&only);
	sigaddset(&only, number);
	sigprocmask(SIG_UNBLOCK, &only, NULL);
	sigprocmask(SIG_BLOCK, &only, NULL);
}

void exit_like(int wait_status)
{
	int number = WTERMSIG(wait_status);

	if (!WIFSIGNALED(wait_status))
		exit(WEXITSTATUS(wait_status));
	/* The command has left its own core dump, and ours would replace it. */
	prctl(PR_SET_DUMPABLE, 0);
	signal(number, SIG_DFL);
	raise(number);
	let_through(number);
	exit(128 + number);
}

static void start_waiting_for_worker(struct supervisor *supervisor)
{
	supervisor->ended_ns = supervisor->ended_ns ?: monotonic_ns();
}

/* It is not waited for: it may be in a sleep that no signal ends. */
static void abandon_worker(struct supervisor *supervisor, const char *why)
{
	kill(supervisor->worker, SIGKILL);
	supervisor->worker = 0;
	snprintf(supervisor->failure, sizeof(supervisor->failure), "%s", why);
}

static void take_signal(struct supervisor *supervisor, const struct signalfd_siginfo *signal)
{
	int number = (int)signal->ssi_signo;
	pid_t sender = (pid_t)signal->ssi_pid;
	bool means_stop = number == SIGINT || number == SIGTERM || number == SIGHUP;

	/* What the command sent to its group is not sent back to it. */
	if (number == SIGCHLD ||
	    (sender && (sender == supervisor->command || sender == supervisor->parent)))
		return;
	if (supervisor->ended_ns) {
		if (means_stop && supervisor->worker &&
		    monotonic_ns() - supervisor->ended_ns > INTERRUPTIBLE_AFTER_NS) {
			supervisor->is_interrupted = true;
			abandon_worker(supervisor, "was interrupted");
		}
	} else if (!supervisor->has_command && means_stop && supervisor->worker) {
		kill(supervisor->worker, number);
		start_waiting_for_worker(supervisor);
	} else {
		relay_hold(&supervisor->relay, signal);
	}
}

static void take_signals(struct supervisor *supervisor)
{
	struct signalfd_siginfo signal;

	while (read(supervisor->signals, &signal, sizeof(signal)) > 0)
		take_signal(supervisor, &signal);
}

static void note_group_signal(struct supervisor *supervisor, int number)
{
	/* This changes nothing, but waits for the lock under which the group is being signalled. */
	setpgid(0, getpgrp());
	take_signals(supervisor);
	relay_note_group(&supervisor->relay, number, getpgid(supervisor->command) == getpgrp());
}

static void pass_on_signals(struct supervisor *supervisor)
{
	struct held_signal signal;

	while (relay_take_due(&supervisor->relay, supervisor->asked_ns, &signal))
		relay_send(&signal, supervisor->command);
	supervisor->asked_ns = 0;
}

static void stop_listening(struct supervisor *supervisor)
{
	close(supervisor->link);
	supervisor->link = -1;
	supervisor->relay.nr = 0;
	supervisor->stop_signal = 0;
	start_waiting_for_worker(supervisor);
}

static void take_one_piece(struct supervisor *supervisor, const struct news *news)
{
	switch (news->kind) {
	case NEWS_FORKED:
		supervisor->command = news->value;
		supervisor->parent = news->parent;
		break;
	case NEWS_SIGNAL:
		note_group_signal(supervisor, news->value);
		break;
	case NEWS_ANSWER:
		pass_on_signals(supervisor);
		break;
	case NEWS_STOPPED:
		/* SIGSTOP cannot be left pending, which stop_with_command() relies on. */
		supervisor->stop_signal = news->value == SIGSTOP ? SIGTSTP : news->value;
		break;
	case NEWS_CONTINUED:
		supervisor->stop_signal = 0;
		break;
	case NEWS_ENDED:
		supervisor->wait_status = news->value;
		stop_listening(supervisor);
	}
}

static void take_news(struct supervisor *supervisor)
{
	while (supervisor->link >= 0) {
		struct news news;
		ssize_t size = recv(supervisor->link, &news, sizeof(news), MSG_DONTWAIT);

		if (size > 0)
			take_one_piece(supervisor, &news);
		else if (!size)
			stop_listening(supervisor);
		else if (errno != ECONNRESET) /* which comes before what is left to read */
			return;
	}
}

/* A shell takes a job to have stopped when its own child has. */
static void stop_with_command(struct supervisor *supervisor)
{
	int number = supervisor->stop_signal;
	sigset_t only;

	/* The parent's SIGCONT follows its news, so it either cancels this or is told of by now. */
	raise(number);
	if (!poll(&(struct pollfd){ supervisor->link, POLLIN, 0 }, 1, 0)) {
		supervisor->stop_signal = 0;
		let_through(number);
		return;
	}
	sigemptyset(&only);
	sigaddset(&only, number);
	sigtimedwait(&only, NULL, &(struct timespec){ 0 });
}

static void ask_parent(struct supervisor *supervisor)
{
	if (send(supervisor->link, "", 1, MSG_DONTWAIT | MSG_NOSIGNAL) > 0)
		supervisor->asked_ns = monotonic_ns();
}

static void handle_due_signals(struct supervisor *supervisor)
{
	struct relay *relay = &supervisor->relay;
	struct held_signal signal;

	/* With no command to stand in for, they are our own. */
	while (!supervisor->command && relay_take_due(relay, monotonic_ns(), &signal)) {
		if (sigismember(&supervisor->inheritance.mask, signal.number))
			continue;
		raise(signal.number);
		let_through(signal.number);
	}
	if (relay->nr && relay->rows->due_ns <= monotonic_ns() && !supervisor->asked_ns)
		ask_parent(supervisor);
}

/* Any child: as the first process of a container, this one inherits orphans. */
static void reap_children(struct supervisor *supervisor)
{
	int status;
	pid_t pid;

	while ((pid = waitpid(-1, &status, WNOHANG | WUNTRACED)) > 0) {
		if (pid != supervisor->worker)
			continue;
		if (WIFSTOPPED(status)) {
			kill(pid, SIGCONT);
			continue;
		}
		supervisor->worker = 0;
		if (WIFSIGNALED(status))
			snprintf(supervisor->failure, sizeof(supervisor->failure),
				 "died of signal %d (%s)", WTERMSIG(status),
				 strsignal(WTERMSIG(status)));
	}
}

/* Waiting for a slow reader of the report is no hang. */
static bool is_output_blocked(void)
{
	struct pollfd output = { STDERR_FILENO, POLLOUT, 0 };

	return !poll(&output, 1, 0);
}

static void check_worker(struct supervisor *supervisor)
{
	int64_t cpu_ns = supervisor->worker_cpu_ns;
	clockid_t clock;

	if (clock_getcpuclockid(supervisor->worker, &clock) || is_output_blocked())
		return;
	supervisor->worker_cpu_ns = clock_ns(clock);
	supervisor->nr_idle_ticks =
		supervisor->worker_cpu_ns == cpu_ns ? supervisor->nr_idle_ticks + 1 : 0;
	supervisor->nr_late_ticks += !!supervisor->ended_ns;
	/* While the command runs, nobody is kept waiting, and it may yet recover. */
	if (supervisor->command && supervisor->progress->has_started && !supervisor->ended_ns)
		return;
	if (supervisor->nr_idle_ticks >= MAX_IDLE_TICKS ||
	    supervisor->nr_late_ticks >= MAX_LATE_TICKS)
		abandon_worker(supervisor, "hung");
}

static void tick(struct supervisor *supervisor)
{
	if (supervisor->worker)
		check_worker(supervisor);
	if (!supervisor->parent || supervisor->link < 0)
		return;
	/* A parent that does not answer has been stopped. */
	if (supervisor->asked_ns)
		kill(supervisor->parent, SIGCONT);
	else
		ask_parent(supervisor);
}

static void await_events(const struct supervisor *supervisor, int64_t until_ns)
{
	struct pollfd fds[] = { { supervisor->signals, POLLIN, 0 },
				{ supervisor->link, POLLIN, 0 } };
	const struct relay *relay = &supervisor->relay;
	int64_t wait_ns;

	if (relay->nr && !supervisor->asked_ns && relay->rows->due_ns < until_ns)
		until_ns = relay->rows->due_ns;
	wait_ns = until_ns - monotonic_ns();
	poll(fds, ARRAY_SIZE(fds), wait_ns > 0 ? (int)(wait_ns / NSEC_PER_MSEC) + 1 : 0);
}

static _Noreturn void be_worker(struct supervisor *supervisor, int (*work)(void *arg), void *arg)
{
	prctl(PR_SET_NAME, "memperf-record");
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	if (kill(supervisor->inheritance.supervisor, 0))
		_exit(EXIT_FAILURE);
	close(supervisor->signals);
	if (supervisor->link >= 0)
		close(supervisor->link);
	supervisor->progress->exit_status = call_on_full_stack(work, arg);
	supervisor->progress->is_done = true;
	exit(EXIT_SUCCESS);
}

const char *supervise(struct supervisor *supervisor, int (*work)(void *arg), void *arg)
{
	int64_t tick_ns = monotonic_ns() + TICK_NS;

	strcpy(supervisor->failure, "failed");
	supervisor->nr_idle_ticks = supervisor->nr_late_ticks = 0;
	supervisor->worker = fork();
	if (!supervisor->worker)
		be_worker(supervisor, work, arg);
	if (supervisor->worker < 0) {
		snprintf(supervisor->failure, sizeof(supervisor->failure), "could not start: %m");
		return supervisor->failure;
	}
	if (supervisor->link >= 0)
		close(supervisor->inheritance.link);

	while (supervisor->worker || (supervisor->link >= 0 && supervisor->command)) {
		await_events(supervisor, tick_ns);
		take_signals(supervisor);
		reap_children(supervisor);
		take_news(supervisor);
		handle_due_signals(supervisor);
		if (supervisor->stop_signal)
			stop_with_command(supervisor);
		if (monotonic_ns() >= tick_ns) {
			tick(supervisor);
			tick_ns = monotonic_ns() + TICK_NS;
		}
	}
	if (supervisor->link >= 0)
		stop_listening(supervisor);
	supervisor->progress->saved_path[PATH_MAX - 1] = '\0';
	return supervisor->progress->is_done ? NULL : supervisor->failure;
}

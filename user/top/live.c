// SPDX-License-Identifier: GPL-2.0
/* Holds the terminal, waits for keys and for the clock, and always gives the terminal back. */
#include <curses.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "base/arithmetic.h"
#include "base/clock.h"
#include "top/live.h"

/* The longest that a new table goes without figures. */
#define FIRST_DELAY_NS NSEC_PER_SEC
/* For the rest of a key's escape sequence. The default makes Escape itself take a second. */
#define ESCAPE_DELAY_MS 100

static volatile sig_atomic_t ending_signal;

static void note_signal(int signal)
{
	ending_signal = signal;
}

static void give_terminal_back(void)
{
	if (!isendwin())
		endwin();
}

/* Not safe in a handler, but there is nothing left to lose. */
static void crash(int signal)
{
	give_terminal_back();
	raise(signal);
}

/* One that is ignored, as under nohup, stays so. */
static void handle(int signal, void (*handler)(int), int flags)
{
	struct sigaction old;

	if (!sigaction(signal, NULL, &old) && old.sa_handler == SIG_DFL)
		sigaction(signal, &(struct sigaction){ .sa_handler = handler, .sa_flags = flags },
			  NULL);
}

/* Curses handles Ctrl-Z and resizing. All arrive only in the wait, so that none is missed. */
static void catch_signals(sigset_t *before)
{
	static const int endings[] = { SIGHUP,	SIGINT,	 SIGQUIT, SIGTERM,
				       SIGUSR1, SIGUSR2, SIGALRM, SIGXCPU };
	static const int crashes[] = { SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV };
	sigset_t held;

	sigemptyset(&held);
	sigaddset(&held, SIGTSTP);
	sigaddset(&held, SIGWINCH);
	for (size_t i = 0; i < ARRAY_SIZE(endings); i++) {
		sigaddset(&held, endings[i]);
		handle(endings[i], note_signal, SA_RESETHAND);
	}
	for (size_t i = 0; i < ARRAY_SIZE(crashes); i++)
		handle(crashes[i], crash, SA_RESETHAND);
	sigprocmask(SIG_BLOCK, &held, before);
}

static void set_up_terminal(void)
{
	/* Running out of memory exits from anywhere. */
	atexit(give_terminal_back);
	cbreak();
	noecho();
	curs_set(0);
	keypad(stdscr, true);
	nodelay(stdscr, true);
	set_escdelay(ESCAPE_DELAY_MS);
	if (terminal_of(stdout).colour && start_color() == OK && use_default_colors() == OK)
		init_pair(HINT_COLOUR, COLOR_RED, -1);
}

void live_hurry(struct live *live)
{
	int64_t delay_ns = live->view->monitor.selection.delay_ns;

	live->due_ns = monotonic_ns() + MIN(delay_ns, FIRST_DELAY_NS);
}

static void await_keys(struct live *live, const sigset_t *signals)
{
	struct pollfd keyboard = { .fd = STDIN_FILENO, .events = POLLIN };
	int64_t wait_ns = live->due_ns - monotonic_ns();
	struct timespec timeout = timespec_of(MAX(wait_ns, 0));
	wint_t key;
	int kind;

	ppoll(&keyboard, 1, &timeout, signals);
	if (ending_signal || keyboard.revents & ~POLLIN)
		live->quit = true;
	while (!live->quit && (kind = get_wch(&key)) != ERR) {
		if (kind != KEY_CODE_YES || key != KEY_RESIZE)
			live_press(live, kind == KEY_CODE_YES ? -(int)key : (int)key);
		/* The next key acts on what this one has made of the table. */
		live_draw(live);
	}
}

static void run(struct live *live, const sigset_t *signals)
{
	live_hurry(live);
	while (!live->quit) {
		live_draw(live);
		await_keys(live, signals);
		if (live->quit || monotonic_ns() < live->due_ns)
			continue;
		/* The last refresh has had its time on the screen. */
		if (!live->view->nr_refreshes)
			return;
		top_refresh(live->view);
		live->due_ns = top_next_due_ns(live->view, live->due_ns, monotonic_ns());
	}
}

char *top_run_live(struct top_view *view)
{
	struct live live = { .view = view };
	sigset_t signals;

	catch_signals(&signals);
	if (!newterm(NULL, stdout, stdin))
		return xasprintf("cannot draw on a terminal of type '%s'; -b prints plain text",
				 getenv("TERM"));
	set_up_terminal();
	run(&live, &signals);
	give_terminal_back();
	free(live.error);
	sigprocmask(SIG_SETMASK, &signals, NULL);
	/* Ctrl-C is a way to quit. */
	if (ending_signal && ending_signal != SIGINT)
		raise(ending_signal);
	return NULL;
}

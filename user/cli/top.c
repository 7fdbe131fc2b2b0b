// SPDX-License-Identifier: GPL-2.0
/* memperf top: which running tasks wait for memory. */
#include <errno.h>
#include <fcntl.h>
#include <locale.h>
#include <sys/stat.h>
#include <signal.h>
#include <unistd.h>

#include "base/error.h"
#include "cli/commands.h"
#include "cli/options.h"
#include "kernel/limits.h"
#include "top/view.h"

#define DEFAULT_DELAY_NS (2 * NSEC_PER_SEC)
#define HELP_INDENT 4

static const char usage[] =
	"Usage: memperf top [-b] [-n COUNT] [-d SECONDS] [-p PID] [-H] [OPTION...]\n"
	"\n"
	"Shows a live table of processes, with a hint at what holds each back. Press h in\n"
	"it for the keys, and q to quit.\n"
	"\n"
	"  -b, --batch           print each refresh; the default without a terminal\n"
	"  -n, --count COUNT     stop after this many refreshes\n"
	"  -d, --delay SECONDS   between refreshes (default: 2)\n"
	"  -p, --pid PID,...     show only these processes\n"
	"  -C, --name TEXT       show only those whose name contains TEXT\n"
	"  -u, --user USER       show only this user's\n"
	"  -i, --hide-idle       show only those that ran\n"
	"  -H, --threads         show threads\n"
	"  -c, --command-lines   show command lines in place of names\n"
	"  -s, --sort COLUMN     by its header or key (default: cpu)\n"
	"  -r, --reverse         in the other order\n"
	"  -S, --screen SCREEN   overview (the default), memory, cpu or events\n"
	"  -e, --event NAME,...  also count these events, by their libpfm4 names\n"
	"  --format FORMAT       text, csv or json (an object a line); implies -b\n"
	"  -o, --output FILE     write to FILE, not to standard output; implies -b\n"
	"  --columns             explain each column and hint\n"
	"\n"
	"Examples:\n"
	"  memperf top -s refaults\n"
	"  memperf top -n 10 -d 1 -p 1234 -e page-faults --format csv > app.csv\n";

struct options {
	struct top_view view;
	enum top_format format;
	bool batch, wants_help, wants_columns;
	const char *output, *sort, *screen;
	char *pids; /* of every -p */
};

static void explain_columns(const struct monitor *monitor)
{
	struct terminal terminal = terminal_of(stdout);

	for (int id = 0; id < NR_TOP_COLUMNS; id++) {
		struct top_column column = top_column(monitor, id);

		if (!column.key)
			continue;
		put(&terminal, BOLD, "%s (%s)\n", column.header, column.key);
		put_paragraph(&terminal, PLAIN, HELP_INDENT, column.help);
	}
	putchar('\n');
	put(&terminal, BOLD, "Hints (for a verdict on the allocator: memperf-run -p PID)\n");
	for (int hint = HINT_NONE + 1; hint < NR_HINTS; hint++)
		put(&terminal, PLAIN, "%*s%-14s%s\n", HELP_INDENT, "", hint_words[hint].word,
		    hint_words[hint].meaning);
}

/* Each of these returns NULL, or what is wrong, to be freed. */
static char *parse_count(struct top_view *view, const char *text)
{
	char *end;

	view->nr_refreshes = strtoll(text, &end, 10);
	if (*end || view->nr_refreshes < 1)
		return xasprintf("-n takes a whole number above 0, not '%s'", text);
	return NULL;
}

static char *parse_format(struct options *options, const char *text)
{
	static const char *const names[] = {
		[TOP_TEXT] = "text", [TOP_CSV] = "csv", [TOP_JSON] = "json"
	};

	options->batch = true;
	for (options->format = 0; options->format < ARRAY_SIZE(names); options->format++)
		if (!strcmp(text, names[options->format]))
			return NULL;
	return xasprintf("no format '%s': there are text, csv and json", text);
}

/* An empty list, as from a pgrep that found nothing, must not select everything. */
static char *parse_pids(struct options *options, const char *text)
{
	struct selection *selection = &options->view.monitor.selection;
	char *error;

	options->pids = reconcat(options->pids, options->pids ?: "", ",", text, NULL);
	error = select_pids(selection, options->pids);
	return error ?: selection->pids.ids.nr ? NULL : xstrdup("-p takes process ids");
}

static char *parse_screen(struct top_view *view, const char *text)
{
	for (view->screen = 0; view->screen < NR_SCREENS; view->screen++)
		if (!strcmp(text, top_screen_name(view->screen)))
			return top_screen_works(view, view->screen) ?
				       NULL :
				       xstrdup("the events screen needs -e");
	return xasprintf("no screen '%s': there are overview, memory, cpu and events", text);
}

static char *parse_sort(struct top_view *view, const char *text)
{
	view->sort = top_column_find(&view->monitor, text);
	if (view->sort == NONE)
		return xasprintf("no column '%s'; see 'memperf top --columns'", text);
	if (view->sort == TOP_TID && !view->monitor.selection.threads)
		return xstrdup("sorting by thread id needs -H");
	return NULL;
}

static char *parse_option(struct options *options, int option)
{
	struct top_view *view = &options->view;
	struct selection *selection = &view->monitor.selection;

	switch (option) {
	case 'n':
		return parse_count(view, optarg);
	case 'd':
		return select_delay(selection, optarg);
	case 'p':
		return parse_pids(options, optarg);
	case 'C':
		return select_name(selection, optarg);
	case 'u':
		return select_user(selection, optarg);
	case 'e':
		return counting_add_events(&view->monitor, optarg);
	case 'f':
		return parse_format(options, optarg);
	case 'o':
		options->output = optarg;
		break;
	case 's':
		options->sort = optarg;
		break;
	case 'S':
		options->screen = optarg;
		break;
	}
	options->batch |= option == 'b' || option == 'o';
	view->hide_idle |= option == 'i';
	view->reverse |= option == 'r';
	selection->threads |= option == 'H';
	selection->command_lines |= option == 'c';
	options->wants_help |= option == 'h';
	options->wants_columns |= option == 'l';
	return NULL;
}

static int fail(char *error, int status)
{
	if (!error)
		return EXIT_SUCCESS;
	complain("%s", error);
	free(error);
	return status;
}

static int parse_options(struct options *options, int argc, char **argv)
{
	static const struct option known[] = { { "batch", no_argument, NULL, 'b' },
					       { "count", required_argument, NULL, 'n' },
					       { "delay", required_argument, NULL, 'd' },
					       { "pid", required_argument, NULL, 'p' },
					       { "name", required_argument, NULL, 'C' },
					       { "user", required_argument, NULL, 'u' },
					       { "hide-idle", no_argument, NULL, 'i' },
					       { "threads", no_argument, NULL, 'H' },
					       { "command-lines", no_argument, NULL, 'c' },
					       { "sort", required_argument, NULL, 's' },
					       { "reverse", no_argument, NULL, 'r' },
					       { "screen", required_argument, NULL, 'S' },
					       { "event", required_argument, NULL, 'e' },
					       { "format", required_argument, NULL, 'f' },
					       { "output", required_argument, NULL, 'o' },
					       { "columns", no_argument, NULL, 'l' },
					       { "help", no_argument, NULL, 'h' },
					       { 0 } };
	struct top_view *view = &options->view;
	char *error = NULL;
	int option;

	while (!error &&
	       (option = next_option(argc, argv, ":bn:d:p:C:u:iHcs:rS:e:o:h", known)) != -1) {
		if (option == '?')
			return EXIT_USAGE;
		error = parse_option(options, option);
	}
	if (!error && optind < argc)
		error = xasprintf("top takes no argument such as '%s'; see 'memperf top --help'",
				  argv[optind]);
	/* These depend on -e, wherever that stands. */
	error = error ?: parse_sort(view, options->sort);
	error = error ?:
			parse_screen(view, options->screen			 ?:
						   view->monitor.nr_extra_events ? "events" :
										   "overview");
	return fail(error, EXIT_USAGE);
}

static bool can_draw(void)
{
	const char *type = getenv("TERM");

	return isatty(STDIN_FILENO) && isatty(STDOUT_FILENO) && type && *type &&
	       strcmp(type, "dumb") != 0;
}

/* In place, and not as a draft: the output may have no end, and be followed as it grows. */
static char *run_to_file(struct options *options)
{
	int fd = open(options->output, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, DEFFILEMODE);
	char *error = fd < 0 ? NULL : top_run_batch(&options->view, options->format, fd);

	if ((fd < 0 || close(fd)) && !error)
		error = xasprintf("cannot write %s: %s", options->output, strerror(errno));
	return error;
}

static char *run(struct options *options)
{
	struct top_view *view = &options->view;
	char *error;

	setlocale(LC_CTYPE, "");
	/* A failed write is an error to report. */
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	raise_descriptor_limit();
	error = monitor_start(&view->monitor);
	if (error)
		return error;
	if (!top_column_works(&view->monitor, view->sort))
		return xasprintf("cannot sort by %s: %s", options->sort,
				 view->monitor.hardware_missing);
	if (options->output)
		return run_to_file(options);
	if (options->batch || !can_draw())
		return top_run_batch(view, options->format, STDOUT_FILENO);
	return top_run_live(view);
}

int cmd_top(int argc, char **argv)
{
	struct options options = { .view.monitor.selection.delay_ns = DEFAULT_DELAY_NS,
				   .view.nr_refreshes = NONE,
				   .sort = "cpu" };
	int status = parse_options(&options, argc, argv);

	if (!status && options.wants_help)
		fputs(usage, stdout);
	else if (!status && options.wants_columns)
		explain_columns(&options.view.monitor);
	else if (!status)
		status = fail(run(&options), EXIT_FAILURE);
	monitor_free(&options.view.monitor);
	free(options.view.rows.tasks.rows);
	free(options.pids);
	return status;
}

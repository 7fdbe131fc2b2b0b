// SPDX-License-Identifier: GPL-2.0
/* memperf-run: records a command, reports on it, and exits as it did. */
#include <errno.h>
#include <math.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "base/error.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/options.h"
#include "model/verdict/analyse.h"
#include "record/recorder.h"
#include "record/sources.h"
#include "report/report.h"
#include "report/words.h"

/* As for env(1). */
#define EXIT_OWN_FAILURE 125
#define EXIT_CANNOT_RUN 126
#define EXIT_NOT_FOUND 127

static const char usage_head[] =
	"Usage: memperf-run [OPTION...] [--] COMMAND [ARGUMENT...]\n"
	"       memperf-run [OPTION...] -p PID [--duration SECONDS]\n"
	"\n"
	"Runs COMMAND and says, on standard error, how much time its memory allocator\n"
	"cost it, why and where.\n"
	"\n"
	"  -o, --output FILE    save the profile here (default: NAME.PID.memperf); %p\n"
	"                       is the process id, %h the host, and %q{VAR} a variable\n"
	"  -q, --quiet          print no report\n";
static const char usage_tail[] =
	"  --fail-over PERCENT  exit with 3 if COMMAND succeeds but loses more than this\n"
	"  -p, --pid PID        watch a running process; its calls cannot be counted\n"
	"  --duration SECONDS   for this long (default: until it ends, or Ctrl-C)\n"
	"  --version\n"
	"\n"
	"Examples:\n"
	"  memperf-run ./app input.txt\n"
	"  LD_PRELOAD=libjemalloc.so.2 memperf-run ./app input.txt\n"
	"  mpirun -n 8 memperf-run -q -o 'rank%q{OMPI_COMM_WORLD_RANK}.memperf' ./app\n";

struct options {
	struct record_options record;
	bool quiet;
	double fail_over; /* a share */
};

static void print_usage(void)
{
	const char **choices = source_choices();

	fputs(usage_head, stdout);
	printf("  --source SOURCE      the richest to use: %s (default)", choices[0]);
	for (size_t i = 1; choices[i]; i++)
		printf("%s%s", choices[i + 1] ? ", " : " or ", choices[i]);
	printf("\n%s", usage_tail);
	free(choices);
}

static double or_exit(double parsed)
{
	if (parsed < 0)
		exit(EXIT_OWN_FAILURE);
	return parsed;
}

static const char *parse_source(const char *text)
{
	const char **choices = source_choices();

	or_exit(parse_choice("source", text, choices));
	free(choices);
	return text;
}

static pid_t parse_pid(const char *text)
{
	char *end;
	long pid = strtol(text, &end, 10);

	if (!*end && pid > 0 && pid <= INT32_MAX)
		return (pid_t)pid;
	complain("-p takes a process id, not '%s'", text);
	exit(EXIT_OWN_FAILURE);
}

static const char *wrong_combination(const struct record_options *options)
{
	if (options->pid)
		return options->argv ? "give either -p or a command, not both" : NULL;
	if (options->duration_ns)
		return "--duration goes with -p";
	return options->argv ? NULL : "no command to run";
}

static struct options parse_options(int argc, char **argv)
{
	static const struct option known[] = { { "output", required_argument, NULL, 'o' },
					       { "quiet", no_argument, NULL, 'q' },
					       { "source", required_argument, NULL, 's' },
					       { "fail-over", required_argument, NULL, 'f' },
					       { "pid", required_argument, NULL, 'p' },
					       { "duration", required_argument, NULL, 'd' },
					       { "help", no_argument, NULL, 'h' },
					       { "version", no_argument, NULL, 'v' },
					       { 0 } };
	struct options options = { .record.source = "auto", .fail_over = INFINITY };
	int option;

	while ((option = next_option(argc, argv, "+:o:p:qh", known)) != -1) {
		switch (option) {
		case 'o':
			options.record.output = optarg;
			break;
		case 'q':
			options.quiet = true;
			break;
		case 's':
			options.record.source = parse_source(optarg);
			break;
		case 'f':
			options.fail_over = or_exit(parse_percent("--fail-over", optarg));
			break;
		case 'p':
			options.record.pid = parse_pid(optarg);
			break;
		case 'd':
			options.record.duration_ns =
				(int64_t)or_exit(parse_seconds("--duration", optarg, false));
			break;
		case 'h':
			print_usage();
			exit(EXIT_SUCCESS);
		case 'v':
			puts("memperf-run " MEMPERF_VERSION);
			exit(EXIT_SUCCESS);
		default:
			exit(EXIT_OWN_FAILURE);
		}
	}
	options.record.argv = optind < argc ? argv + optind : NULL;
	if (wrong_combination(&options.record)) {
		complain("%s; see 'memperf-run --help'", wrong_combination(&options.record));
		exit(EXIT_OWN_FAILURE);
	}
	return options;
}

static void print_report(const struct findings *findings, const struct record_result *result)
{
	fputc('\n', stderr);
	report_text(findings, stderr);
	if (result->path && !result->save_error) {
		char *path = printable(result->path);

		fprintf(stderr, "Profile     %s\n", path);
		free(path);
	}
	if (result->nr_running)
		complain(
			"the recording ended with the command, but %d %s still running; keep a server in the foreground",
			result->nr_running,
			result->nr_running == 1 ? "process was" : "processes were");
}

/* A loss that may be none at all fails nobody's build. */
static bool is_over_limit(const struct findings *findings, double limit)
{
	if (isfinite(limit) && findings->verdict == VERDICT_UNKNOWN)
		complain("--fail-over was not applied: the verdict is unknown");
	if (findings->verdict == VERDICT_UNKNOWN || findings->lost.mid <= limit)
		return false;
	complain("the allocator cost %.1f%% of the run, which is over the limit of %g%%",
		 100 * findings->lost.mid, 100 * limit);
	return true;
}

static void die_by(int number)
{
	sigset_t only;

	/* The command has left its own core dump, and ours would replace it. */
	prctl(PR_SET_DUMPABLE, 0);
	signal(number, SIG_DFL);
	sigemptyset(&only);
	sigaddset(&only, number);
	sigprocmask(SIG_UNBLOCK, &only, NULL);
	raise(number);
}

static int conclude(const struct options *options, const struct profile *profile,
		    const struct record_result *result)
{
	int status = (int)profile->run.rows->wait_status;
	struct findings findings;
	bool over_limit;

	analyse(profile, &findings);
	/* In one piece, among whatever the command's children still print. */
	setvbuf(stderr, NULL, _IOFBF, BUFSIZ);
	if (!options->quiet)
		print_report(&findings, result);
	if (result->save_error)
		complain("the profile %s is incomplete: %s", result->path, result->save_error);
	over_limit = is_over_limit(&findings, options->fail_over);
	fflush(stderr);
	findings_free(&findings);

	if (WIFSIGNALED(status)) {
		die_by(WTERMSIG(status));
		return 128 + WTERMSIG(status);
	}
	return !WEXITSTATUS(status) && over_limit ? EXIT_OVER_LIMIT : WEXITSTATUS(status);
}

int main(int argc, char **argv)
{
	struct options options = parse_options(argc, argv);
	struct profile profile = { 0 };
	struct record_result result = record(&options.record, &profile);
	int status;

	if (result.error) {
		complain("%s", result.error);
		status = !result.exec_errno	     ? EXIT_OWN_FAILURE :
			 result.exec_errno == ENOENT ? EXIT_NOT_FOUND :
						       EXIT_CANNOT_RUN;
	} else {
		status = conclude(&options, &profile, &result);
	}
	free(result.error);
	free(result.path);
	free(result.save_error);
	profile_free(&profile);
	return status;
}

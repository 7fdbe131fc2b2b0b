// SPDX-License-Identifier: GPL-2.0
/* memperf verify: tests the prediction by running the command under each fix. */
#include <errno.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "cli/commands.h"
#include "cli/input.h"
#include "cli/options.h"
#include "cli/output.h"
#include "verify/verify.h"

#define DEFAULT_BUDGET_NS (60.0 * NSEC_PER_SEC)

static const char usage[] =
	"Usage: memperf verify [OPTION...] -- COMMAND [ARGUMENT...]\n"
	"\n"
	"Profiles COMMAND, then RUNS IT AGAIN AND AGAIN: as it is, under the settings\n"
	"advised, and under each installed allocator. Prints predicted beside measured\n"
	"time. The command's output is discarded; it has input only from a file.\n"
	"\n"
	"  --budget SECONDS   start no round that would end after this (default: 60)\n"
	"  --format FORMAT    text (the default) or json\n"
	"  -o, --output FILE  write to FILE, not to standard output\n"
	"\n"
	"Example: memperf verify --budget 120 -- ./app input.txt\n";

/* The memperf-run beside this program, with @profile as its output. To be freed, with its first. */
static char **recorder_command(char **argv, char *profile)
{
	char *self = realpath("/proc/self/exe", NULL) ?: xstrdup("memperf");
	char *words[] = { concat(self, "-run", NULL), "-q", "-o", profile, "--" };
	int nr = countargv(argv);
	char **command = xmemdup(words, sizeof(words), sizeof(words) + (nr + 1) * sizeof(*argv));

	memcpy(command + ARRAY_SIZE(words), argv, nr * sizeof(*argv));
	free(self);
	return command;
}

static struct analysis *record_once(char **argv)
{
	char *directory = concat(getenv("TMPDIR") ?: P_tmpdir, "/memperf-XXXXXX", NULL);
	struct analysis *analysis = NULL;
	char *profile, **command;
	struct run run;

	if (!mkdtemp(directory)) {
		complain("cannot make %s: %s", directory, strerror(errno));
		free(directory);
		return NULL;
	}
	profile = concat(directory, "/profile", NULL);
	command = recorder_command(argv, profile);
	run = run_once(command, &(struct variant){ 0 }, STDERR_FILENO, INFINITY);
	if (access(*command, X_OK))
		complain("cannot run %s: %s", *command, strerror(errno));
	else if (run.failure)
		complain("there is nothing to compare with: the command %s", run.failure);
	else
		analysis = load_profile(profile);
	unlink(profile);
	rmdir(directory);
	free(run.failure);
	free(*command);
	free(command);
	free(profile);
	free(directory);
	return analysis;
}

/* False once it has complained. */
static bool compare(struct trial *trial, const struct findings *findings)
{
	list_variants(findings, trial);
	if (trial->variants.nr == 1) {
		complain(
			"there is nothing to try: %s",
			findings->has_calls ?
				"no setting is advised, and no other allocator that memperf knows is installed" :
				"a preloaded allocator would not replace this program's own");
		return false;
	}
	run_rounds(trial, findings->wall_ns);
	if (trial->variants.rows->failure)
		complain("the command cannot be repeated: when run again as it is, it %s",
			 trial->variants.rows->failure);
	else if (!trial->nr_rounds)
		complain("interrupted before the first round had ended");
	return !trial->variants.rows->failure && trial->nr_rounds;
}

static int verify(struct trial *trial, const struct common_options *options)
{
	int status = EXIT_FAILURE;
	struct analysis *analysis;
	struct output output;

	/* Before minutes are spent. */
	if (!output_open(&output, options->output, (char *[]){ NULL }))
		return EXIT_FAILURE;
	complain("this will rerun '%s' many times, for up to %.0f s or one round; Ctrl-C stops it",
		 *trial->argv, trial->budget_ns / NSEC_PER_SEC);
	if (!prepare_runs())
		complain(
			"a pipe cannot be read twice, so the command has no input; '< FILE' gives it some");
	trial->started_ns = monotonic_ns();
	analysis = record_once(trial->argv);
	if (analysis && compare(trial, &analysis->findings)) {
		(options->format == FORMAT_JSON ? put_trial_json : put_trial_text)(
			trial, &analysis->findings, output.stream);
		status = output_close(&output);
	} else {
		output_discard(&output);
	}
	trial_free(trial);
	analysis_free(analysis);
	return status;
}

int cmd_verify(int argc, char **argv)
{
	static const struct option known[] = { { "budget", required_argument, NULL, 'b' },
					       COMMON_OPTIONS };
	struct common_options options = { .usage = usage, .formats = text_or_json };
	struct trial trial = { .budget_ns = DEFAULT_BUDGET_NS };

	while (next_own_option(argc, argv, "+:o:h", known, &options) == 'b') {
		trial.budget_ns = parse_seconds("--budget", optarg, false);
		if (trial.budget_ns < 0)
			return EXIT_USAGE;
	}
	if (options.is_done)
		return options.status;
	if (optind == argc) {
		complain("verify needs a command; see 'memperf verify --help'");
		return EXIT_USAGE;
	}
	trial.argv = hoist_assignments(argv + optind);
	return verify(&trial, &options);
}

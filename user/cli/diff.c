// SPDX-License-Identifier: GPL-2.0
/* memperf diff: what changed between two profiles. */
#include "base/error.h"
#include "cli/commands.h"
#include "cli/input.h"
#include "cli/options.h"
#include "cli/output.h"
#include "report/report.h"

static const char usage[] =
	"Usage: memperf diff [OPTION...] BEFORE AFTER\n"
	"\n"
	"Shows how the allocator's cost changed from one profile to another, by cause,\n"
	"site and phase, and whether each change exceeds the noise.\n"
	"\n"
	"  --fail-over PERCENT  exit with 3 if the loss grew by more points than this\n"
	"  --format FORMAT      text (the default) or json\n"
	"  -o, --output FILE    write to FILE, not to standard output\n"
	"\n"
	"Example: memperf diff --fail-over 5 main.memperf branch.memperf\n";

struct options {
	struct common_options common;
	double fail_over; /* a share */
};

static int gate(const struct change *total, double limit)
{
	if (isfinite(limit) && isnan(growth_of(total)))
		complain("--fail-over was not applied: a run's loss is not known");
	if (!total->exceeds_noise || growth_of(total) <= limit)
		return EXIT_SUCCESS;
	complain("the allocator's cost grew by %.1f points, which is over the limit of %g",
		 100 * growth_of(total), 100 * limit);
	return EXIT_OVER_LIMIT;
}

static int compare(const struct options *options, const struct findings *before,
		   const struct findings *after, char **paths)
{
	struct difference difference;
	struct output output;
	int status;

	warn_if_unrelated(before, after, paths[AFTER]);
	if (before->has_estimate && after->has_estimate && before->causes.nr != after->causes.nr)
		complain(
			"warning: the totals leave out the causes that only one run could measure");
	if (!output_open(&output, options->common.output, paths))
		return EXIT_FAILURE;
	difference = compare_runs(before, after);
	(options->common.format == FORMAT_JSON ? report_difference_json : report_difference_text)(
		&difference, output.stream);
	fflush(stdout);
	status = output_close(&output) ?: gate(&difference.total, options->fail_over);
	difference_free(&difference);
	return status;
}

int cmd_diff(int argc, char **argv)
{
	static const struct option known[] = { { "fail-over", required_argument, NULL, 'l' },
					       COMMON_OPTIONS };
	struct options options = { .common = { .usage = usage, .formats = text_or_json },
				   .fail_over = INFINITY };
	struct analysis *before, *after;
	int status;

	while (next_own_option(argc, argv, ":o:h", known, &options.common) == 'l') {
		options.fail_over = parse_percent("--fail-over", optarg);
		if (options.fail_over < 0)
			return EXIT_USAGE;
	}
	if (options.common.is_done)
		return options.common.status;
	if (argc - optind != NR_SIDES) {
		complain("diff takes two profiles; see 'memperf diff --help'");
		return EXIT_USAGE;
	}
	before = load_profile(argv[optind + BEFORE]);
	after = before ? load_profile(argv[optind + AFTER]) : NULL;
	status = after ? compare(&options, &before->findings, &after->findings, argv + optind) :
			 EXIT_FAILURE;
	analysis_free(before);
	analysis_free(after);
	return status;
}

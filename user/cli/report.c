// SPDX-License-Identifier: GPL-2.0
/* memperf report: applies the model to a saved profile. */
#include <signal.h>
#include <string.h>
#include <sys/stat.h>

#include "cli/commands.h"
#include "cli/options.h"
#include "cli/output.h"
#include "profile/file.h"
#include "report/report.h"
#include "report/words.h"

static const char usage[] =
	"Usage: memperf report [--format text|json] [-o FILE] PROFILE\n"
	"\n"
	"Says what the allocator cost the run that memperf-run saved in PROFILE.\n"
	"\n"
	"  --format FORMAT    text (the default) or json\n"
	"  -o, --output FILE  write to FILE, not to standard output\n"
	"\n"
	"Example: memperf report --format json app.1234.memperf | jq .lost\n";

static const struct format {
	const char *name;
	void (*write)(const struct findings *findings, FILE *out);
} formats[] = {
	{ "text", report_text },
	{ "json", report_json },
};

static const struct format *find_format(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(formats); i++)
		if (!strcmp(name, formats[i].name))
			return &formats[i];
	return NULL;
}

static bool same_file(const char *first, const char *second)
{
	struct stat a, b;

	return !stat(first, &a) && !stat(second, &b) && a.st_dev == b.st_dev &&
	       a.st_ino == b.st_ino;
}

static int write_file(const struct findings *findings, const struct format *format,
		      const char *path)
{
	struct output output;
	int err = output_open(&output, path);

	signal(SIGXFSZ, SIG_IGN);
	if (!err) {
		format->write(findings, output.stream);
		err = output_close(&output);
	}
	if (err)
		complain("cannot write %s: %s", path, strerror(-err));
	return err ? EXIT_FAILURE : EXIT_SUCCESS;
}

static int report(const char *path, const struct format *format, const char *output)
{
	int status = EXIT_SUCCESS;
	struct findings findings;
	struct profile profile;
	char *error = profile_read(path, &profile);

	if (error) {
		complain("%s: %s", path, error);
		free(error);
		return EXIT_FAILURE;
	}
	analyse(&profile, &findings);
	if (output)
		status = write_file(&findings, format, output);
	else
		format->write(&findings, stdout);
	findings_free(&findings);
	profile_free(&profile);
	return status;
}

int cmd_report(int argc, char **argv)
{
	static const struct option options[] = { { "format", required_argument, NULL, 'f' },
						 { "output", required_argument, NULL, 'o' },
						 { "help", no_argument, NULL, 'h' },
						 { 0 } };
	const struct format *format = formats;
	const char *output = NULL;
	int option;

	while ((option = next_option(argc, argv, ":o:h", options)) != -1) {
		switch (option) {
		case 'f':
			format = find_format(optarg);
			if (format)
				break;
			complain("no format '%s': there are text and json", optarg);
			return EXIT_USAGE;
		case 'o':
			output = optarg;
			break;
		case 'h':
			fputs(usage, stdout);
			return EXIT_SUCCESS;
		default:
			return EXIT_USAGE;
		}
	}
	if (argc - optind != 1) {
		complain("report takes one profile; see 'memperf report --help'");
		return EXIT_USAGE;
	}
	if (output && same_file(output, argv[optind])) {
		complain("the report would overwrite its own profile, %s", output);
		return EXIT_FAILURE;
	}
	return report(argv[optind], format, output);
}

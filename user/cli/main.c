// SPDX-License-Identifier: GPL-2.0
/* memperf COMMAND: everything but recording. */
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "cli/commands.h"
#include "report/words.h"

static const struct command {
	const char *name;
	int (*run)(int argc, char **argv);
	const char *summary;
} commands[] = {
	{ "report", cmd_report, "print the verdict on a profile, as text or JSON" },
	{ "doctor", cmd_doctor, "say which sources work here, and how to get the others" },
};

static void usage(FILE *out)
{
	fputs("Usage: memperf COMMAND [ARGUMENT...]\n\n", out);
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		fprintf(out, "  %-8s %s\n", commands[i].name, commands[i].summary);
	fputs("\nEach command takes --help. To record a profile: memperf-run PROGRAM\n", out);
}

static int dispatch(int argc, char **argv)
{
	if (!strcmp(*argv, "--help") || !strcmp(*argv, "-h")) {
		usage(stdout);
		return EXIT_SUCCESS;
	}
	if (!strcmp(*argv, "--version")) {
		puts("memperf " MEMPERF_VERSION);
		return EXIT_SUCCESS;
	}
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		if (!strcmp(*argv, commands[i].name))
			return commands[i].run(argc, argv);
	complain("no command '%s'; see 'memperf --help'", *argv);
	return EXIT_USAGE;
}

int main(int argc, char **argv)
{
	int status;

	if (argc < 2) {
		usage(stderr);
		return EXIT_USAGE;
	}
	status = dispatch(argc - 1, argv + 1);
	if (fflush(stdout) || ferror(stdout)) {
		complain("cannot write the output: %s", strerror(errno));
		return EXIT_FAILURE;
	}
	return status;
}

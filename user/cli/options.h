/* SPDX-License-Identifier: GPL-2.0 */
#ifndef CLI_OPTIONS_H
#define CLI_OPTIONS_H

#include <getopt.h>
#include <string.h>

#include "report/words.h"

/*
 * getopt_long(), whose own messages would send a wrong option to the terminal
 * as it is. @letters starts with ':', after any '+'. Returns '?' once it has complained.
 */
static inline int next_option(int argc, char **argv, const char *letters,
			      const struct option *names)
{
	int before = optind, option = getopt_long(argc, argv, letters, names, NULL);
	const char letter[] = { '-', (char)optopt, '\0' }, *wrong;

	if (option != '?' && option != ':')
		return option;
	wrong = optind > before && !strncmp(argv[optind - 1], "--", 2) ? argv[optind - 1] : letter;
	complain(option == ':' ? "%s needs a value" : "no option '%s'; see --help", wrong);
	return '?';
}

#endif

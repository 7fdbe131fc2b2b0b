// SPDX-License-Identifier: GPL-2.0
#include "cli/commands.h"
#include "report/words.h"

int cmd_trace(int argc, char **argv)
{
	(void)argc;
	complain("%s is not implemented", *argv);
	return EXIT_FAILURE;
}

// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <libiberty/libiberty.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/text.h"

void complain(const char *format, ...)
{
	char *message, *safe;
	va_list args;

	va_start(args, format);
	message = xvasprintf(format, args);
	va_end(args);
	safe = printable(message);
	fprintf(stderr, "%s: %s\n", program_invocation_short_name, safe);
	free(safe);
	free(message);
}

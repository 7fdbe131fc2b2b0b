// SPDX-License-Identifier: GPL-2.0
/*
 * Takes the place of libiberty's xasprintf() and xvasprintf(). Those read the
 * format themselves, and crash on a "%s" that follows a "%zu".
 */
#include <libiberty/libiberty.h>
#include <stdio.h>

char *xvasprintf(const char *format, va_list args)
{
	char *text;

	if (vasprintf(&text, format, args) < 0)
		xmalloc_failed(0);
	return text;
}

char *xasprintf(const char *format, ...)
{
	va_list args;
	char *text;

	va_start(args, format);
	text = xvasprintf(format, args);
	va_end(args);
	return text;
}

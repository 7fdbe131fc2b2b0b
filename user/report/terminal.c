// SPDX-License-Identifier: GPL-2.0
/* Writing for a person: colour, wrapping and units. */
#include <string.h>
#include <unistd.h>

#include "report/terminal.h"
#include "report/words.h"

#define LINE_COLUMNS 80
/* Template instances run to kilobytes. */
#define MAX_FUNCTION_COLUMNS 100

struct terminal terminal_of(FILE *out)
{
	const char *no_colour = getenv("NO_COLOR"), *type = getenv("TERM");

	return (struct terminal){ out, isatty(fileno(out)) && !(no_colour && *no_colour) &&
					       !(type && !strcmp(type, "dumb")) };
}

void put(const struct terminal *terminal, enum style style, const char *format, ...)
{
	static const char *const codes[] = {
		[BOLD] = "1", [DIM] = "2", [RED] = "1;31", [GREEN] = "1;32", [YELLOW] = "1;33"
	};
	bool ends_line = *format && format[strlen(format) - 1] == '\n';
	char *text, *safe;
	va_list args;

	va_start(args, format);
	text = xvasprintf(format, args);
	va_end(args);
	if (ends_line)
		text[strlen(text) - 1] = '\0';
	safe = printable(text);
	if (terminal->colour && style != PLAIN)
		fprintf(terminal->out, "\033[%sm%s\033[0m", codes[style], safe);
	else
		fputs(safe, terminal->out);
	if (ends_line)
		fputc('\n', terminal->out);
	free(safe);
	free(text);
}

void put_paragraph(const struct terminal *terminal, enum style style, int indent, const char *text)
{
	size_t room = LINE_COLUMNS - indent;

	while (*text) {
		size_t length = strnlen(text, room + 1);

		if (length > room) {
			const char *space = memrchr(text, ' ', length);

			length = space ? (size_t)(space - text) : strcspn(text, " ");
		}
		put(terminal, style, "%*s%.*s\n", indent, "", (int)length, text);
		text += length;
		text += strspn(text, " ");
	}
}

void put_code(const struct terminal *terminal, const struct code *code)
{
	if (code->function)
		put(terminal, PLAIN, "%.*s%s  ", MAX_FUNCTION_COLUMNS, code->function,
		    strlen(code->function) > MAX_FUNCTION_COLUMNS ? "..." : "");
	if (code->file && code->line != NONE)
		put(terminal, PLAIN, "%s:%lld\n", lbasename(code->file), (long long)code->line);
	else if (code->module)
		put(terminal, PLAIN, "%s+%#llx\n", lbasename(code->module),
		    (long long)code->address);
	else if (code->address != NONE)
		put(terminal, PLAIN, "%#llx\n", (long long)code->address);
	else
		put(terminal, PLAIN, "-\n");
}

static __printf(1, 2) struct label label(const char *format, ...)
{
	struct label label;
	va_list args;

	va_start(args, format);
	vsnprintf(label.text, sizeof(label.text), format, args);
	va_end(args);
	return label;
}

struct label percent(double share)
{
	return share > 0 && share < 0.005 ? label("<1%%") : label("%.0f%%", 100 * share);
}

/* Two or three digits, in the largest of @units that leaves at least one. */
static struct label scaled(double amount, double step, const char *const *units)
{
	for (; amount >= 999.5 && units[1]; units++)
		amount /= step;
	return label("%.*f%s", amount < 9.95 && amount != (int)amount, amount, *units);
}

struct label duration(double ns)
{
	return scaled(ns, 1000, (const char *[]){ " ns", " us", " ms", " s", NULL });
}

struct label bytes(int64_t amount)
{
	if (amount == NONE)
		return label("-");
	return scaled((double)amount, 1024, (const char *[]){ " B", " KiB", " MiB", " GiB", NULL });
}

struct label count(int64_t amount)
{
	if (amount == NONE)
		return label("-");
	return scaled((double)amount, 1000, (const char *[]){ "", "k", "M", "G", NULL });
}

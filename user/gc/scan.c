// SPDX-License-Identifier: GPL-2.0
/* The words of a line of HotSpot's log. */
#include <ctype.h>
#include <math.h>
#include <time.h>

#include "base/clock.h"
#include "base/sizes.h"
#include "gc/scan.h"

#define MAX_DIGITS 19

/* With a decimal point or comma, whatever our own locale. NAN if there is none. */
double number(const char **at)
{
	double value = 0, scale = 1;
	int nr_digits = 0;

	*at += strspn(*at, " ");
	for (; isdigit((unsigned char)**at); (*at)++, nr_digits++)
		value = 10 * value + (**at - '0');
	if (nr_digits && (**at == '.' || **at == ',') && isdigit((unsigned char)(*at)[1]))
		for ((*at)++; isdigit((unsigned char)**at); (*at)++)
			value += (**at - '0') * (scale /= 10);
	return nr_digits && nr_digits <= MAX_DIGITS ? value : NAN;
}

double amount(const char **at)
{
	double value = number(at);

	return value * (skip(at, "K") ? KIB : skip(at, "M") ? MIB : skip(at, "G") ? KIB * MIB : 1);
}

static double in_brackets(const char **at)
{
	double value = skip(at, "(") ? amount(at) : 0;

	skip(at, ")");
	return value;
}

struct space read_space(const char **at)
{
	struct space space = { .before = amount(at) };

	in_brackets(at);
	space.after = skip(at, "->") ? amount(at) : NAN;
	space.capacity = in_brackets(at);
	space.is_known = !isnan(space.before + space.after + space.capacity);
	return space.is_known ? space : (struct space){ 0 };
}

/* NAN if the decorator that starts at @at is no clock. */
static double clock_in(const char *at)
{
	struct tm date = { 0 };
	const char *rest = strptime(at, "%Y-%m-%dT%H:%M:", &date), *unit = rest ?: at;
	double value = number(&unit);

	if (rest && !isnan(value) && strptime(unit, "%z", &date)) {
		long offset = date.tm_gmtoff;

		return ((double)(timegm(&date) - offset) + value) * NSEC_PER_SEC;
	}
	value *= skip(&unit, "s")  ? NSEC_PER_SEC :
		 skip(&unit, "ms") ? NSEC_PER_MSEC :
		 skip(&unit, "ns") ? 1 :
				     NAN;
	return unit[strspn(unit, " ")] == ']' ? value : NAN;
}

/* Decorators stand side by side just before the id; brackets further left are the program's. */
double time_of(const char *line, const char *text)
{
	const char *end = memrchr(line, ']', text - line);
	double ns = NAN;

	if (!end || strncmp(end, "] GC(", strlen("] GC(")) != 0)
		return NAN;
	for (const char *at; (at = memrchr(line, '[', end - line)); end = at - 1) {
		double clock = clock_in(at + 1);

		ns = isnan(clock) ? ns : clock;
		if (at == line || at[-1] != ']')
			break;
	}
	return ns;
}

/* The program's own line may have ended with no newline, so it is the last that counts. */
const char *after_id(const char *line, int64_t *id)
{
	const char *text = NULL;

	*id = NONE;
	for (const char *at = line; (at = strstr(at, "GC("));) {
		double value;

		at += strlen("GC(");
		value = number(&at);
		if (value < 0x1p62 && skip(&at, ") ")) {
			*id = (int64_t)value;
			text = at;
		}
	}
	return text;
}

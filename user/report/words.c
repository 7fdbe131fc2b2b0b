// SPDX-License-Identifier: GPL-2.0
/* The names that all formats share, and users' text made safe to show. */
#include <errno.h>
#include <locale.h>
#include <stdio.h>
#include <string.h>
#include <wchar.h>
#include <wctype.h>

#include "report/words.h"

#define LAST_CHARACTER 0x10ffff

const struct cause_words cause_words[NR_CAUSES] = {
	[CAUSE_SLOW_CALLS] = { "slow_calls", "calls take longer than they should" },
	[CAUSE_LOCK_WAIT] = { "lock_wait", "threads wait for its locks" },
	[CAUSE_SYSCALLS] = { "syscalls", "it keeps mapping and unmapping" },
	[CAUSE_REFAULTS] = { "refaults", "memory it gave back faults in again" },
	[CAUSE_FALSE_SHARING] = { "false_sharing", "threads' objects share cache lines" },
	[CAUSE_CACHE_CONFLICT] = { "cache_conflict", "hot objects pile into few cache sets" },
	[CAUSE_CACHE_LOCALITY] = { "cache_locality", "objects used together lie far apart" },
	[CAUSE_TLB] = { "tlb", "hot objects span too many pages" },
};

const char *const verdict_words[] = {
	[VERDICT_FINE] = "fine",
	[VERDICT_SLOWED] = "slowed",
	[VERDICT_UNKNOWN] = "unknown",
};

const char *const sharing_words[NR_SHARINGS] = {
	[SHARING_TRUE] = "true_sharing",
	[SHARING_PROGRAM] = "false_sharing",
	[SHARING_ACTIVE] = "active",
	[SHARING_PASSIVE] = "passive",
};

const char *const call_words[NR_CALL_KINDS] = {
	[CALL_MALLOC] = "malloc",   [CALL_CALLOC] = "calloc", [CALL_REALLOC] = "realloc",
	[CALL_ALIGNED] = "aligned", [CALL_NEW] = "new",	      [CALL_FREE] = "free",
	[CALL_DELETE] = "delete",
};

enum sharing main_sharing(const struct findings *findings)
{
	const struct sharing_finding *active = &findings->sharing[SHARING_ACTIVE];
	const struct sharing_finding *passive = &findings->sharing[SHARING_PASSIVE];

	if (passive->nr_lines && passive->cost >= active->cost)
		return SHARING_PASSIVE;
	return active->nr_lines ? SHARING_ACTIVE : SHARING_NONE;
}

size_t list_sources(const struct findings *findings, const char *names[static MAX_SOURCES])
{
	const struct run_row *run = findings->profile->run.rows;
	size_t nr = 0;

	if (findings->has_calls || findings->calls.nr)
		names[nr++] = "agent";
	names[nr++] = "procfs";
	if (run->timer_mode != TIMER_OFF)
		names[nr++] = "timer";
	if (run->module_backend)
		names[nr++] = "module";
	return nr;
}

char *thread_name(const struct profile *profile, const struct thread_row *thread)
{
	if (thread->tid == NONE)
		return xstrdup("(all later ones)");
	return xasprintf("%lld %s", (long long)thread->tid,
			 thread->name ?: profile->processes.rows[thread->process].name);
}

/* Bidirectional overrides count as printable, but reorder the text around them. */
static bool is_harmless(wchar_t character)
{
	return iswprint(character) && !(character >= 0x202a && character <= 0x202e) &&
	       !(character >= 0x2066 && character <= 0x2069);
}

static char *escape(const char *text, bool keep_controls)
{
	locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
	locale_t before = uselocale(utf8);
	size_t left = strlen(text);
	char *escaped = xmalloc(left * strlen("\\xNN") + 1), *end = escaped;

	while (left) {
		wchar_t character;
		size_t length = mbrtowc(&character, text, left, &(mbstate_t){ 0 });

		if (length <= left && character <= LAST_CHARACTER &&
		    (keep_controls || is_harmless(character))) {
			end = mempcpy(end, text, length);
		} else {
			end += sprintf(end, "\\x%02x", (unsigned char)*text);
			length = 1;
		}
		text += length;
		left -= length;
	}
	*end = '\0';
	uselocale(before);
	if (utf8)
		freelocale(utf8);
	return escaped;
}

char *valid_utf8(const char *text)
{
	return escape(text, true);
}

char *printable(const char *text)
{
	return escape(text, false);
}

/* A spreadsheet runs a cell that starts like a formula, even in quotes or after spaces. */
void put_csv_text(FILE *out, const char *text)
{
	char first = text[strspn(text, " ")];

	fputs(first && strchr("=+-@", first) ? "\"'" : "\"", out);
	for (; *text; text++) {
		if (*text == '"')
			fputc('"', out);
		fputc(*text, out);
	}
	fputc('"', out);
}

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

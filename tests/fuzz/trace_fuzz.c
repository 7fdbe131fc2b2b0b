// SPDX-License-Identifier: GPL-2.0
/*
 * Each line of the input is an option of memperf trace, such as "step 0.1" or "sql SELECT 1".
 * It is answered from a built-in profile, in every format.
 */
#include <semaphore.h>

#include "cli/trace.c" /* NOLINT(bugprone-suspicious-include) */
#include "fuzz.h"

#define QUERY_LIMIT_NS (200 * NSEC_PER_MSEC)

/* Cuts short the wait for a query. Endless ones are easy to write, and would take all the time. */
int sem_clockwait(sem_t *semaphore, clockid_t clock, const struct timespec *deadline)
{
	int64_t ns = clock_ns(CLOCK_REALTIME) + QUERY_LIMIT_NS;

	(void)clock, (void)deadline;
	return sem_timedwait(semaphore, &(struct timespec){ ns / NSEC_PER_SEC, ns % NSEC_PER_SEC });
}

static const struct findings *built_in_findings(void)
{
	static struct findings findings;
	static struct profile profile;

	if (!profile.run.nr) {
		built_in_profile(&profile);
		analyse(&profile, &findings);
	}
	return &findings;
}

/* There is no --output among them: an input must not name a file to write. */
static bool parse_line(struct options *options, char *line)
{
	static const struct {
		const char *name;
		int letter;
	} known[] = { { "thread", 't' }, { "metric", 'm' },  { "from", 'F' },
		      { "to", 'T' },	 { "step", 's' },    { "smooth", 'S' },
		      { "derive", 'd' }, { "explain", 'e' }, { "sql", 'q' } };
	const char *name = strsep(&line, " ");

	optarg = line;
	for (size_t i = 0; line && i < ARRAY_SIZE(known); i++)
		if (!strcmp(name, known[i].name))
			return parse_option(options, known[i].letter);
	return true;
}

static bool parse_lines(struct options *options, char *text)
{
	for (char *line; (line = strsep(&text, "\n"));)
		if (!parse_line(options, line))
			return false;
	return !(options->explained && options->sql);
}

static bool is_answered(struct options *options, enum format format)
{
	FILE *real_stdout = stdout;
	struct capture answer;
	int status;

	options->common.format = format;
	stdout = capture_start(&answer);
	status = run(options, built_in_findings(), (char *[]){ "built-in", NULL });
	stdout = real_stdout;
	capture_end(&answer);
	if (status)
		require(!answer.size);
	else
		require(format == FORMAT_JSON ? is_json(&answer) : is_plain_text(&answer));
	free(answer.text);
	return !status;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct options options = { .to_ns = INFINITY };
	char *text = input_text(data, size);
	FILE *real_stderr = stderr;
	struct capture complaints;

	stderr = capture_start(&complaints);
	if (parse_lines(&options, text) && is_answered(&options, FORMAT_TEXT) &&
	    is_answered(&options, FORMAT_JSON))
		is_answered(&options, FORMAT_CSV);
	stderr = real_stderr;
	capture_end(&complaints);
	require(is_plain_text(&complaints));

	free(complaints.text);
	free(options.threads);
	free(options.metrics);
	free(options.definitions.rows);
	free(text);
	return 0;
}

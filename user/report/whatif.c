// SPDX-License-Identifier: GPL-2.0
/* The sites that allocate, and what a change to one would cost, as text and as JSON. */
#include "base/arithmetic.h"
#include "base/clock.h"
#include "base/table.h"
#include "model/range.h"
#include "report/json_values.h"
#include "report/report.h"
#include "report/terminal.h"

#define MAX_SHOWN_ORIGINS 20

static const char *const basis_words[] = {
	[BASIS_RELEASED] =
		"Blocks of this size go back to the kernel when they are freed, so every page faults each time.",
	[BASIS_SHARED] = "Blocks of this size come from a shared heap, and are used again.",
	[BASIS_CACHED] = "Blocks of this size come from the thread's own cache.",
	[BASIS_REMOVED] =
		"That is its calls, their frees and its re-faults; the program still works on the same bytes.",
};

static const char *const extrapolation_words[] = {
	[EXTRAPOLATES_ALLOCATOR] = "this allocator's thresholds are not known, so glibc's stand in",
	[EXTRAPOLATES_SIZE] = "the run freed no block of about this size",
	[EXTRAPOLATES_LENGTH] = "the change would take longer than the whole run did",
	[EXTRAPOLATES_TIMING] = "too few samples fell in calls of its sizes to time them",
};

static struct label mean_size(const struct origin *origin)
{
	return bytes((int64_t)fmin(ratio(origin->bytes, origin->count), 0x1p62));
}

static struct label calls_of(const struct origin *origin)
{
	return count((int64_t)fmin(origin->count, 0x1p62));
}

void report_origins_text(const struct origins *origins, FILE *out)
{
	struct terminal terminal = terminal_of(out);

	put(&terminal, BOLD, "%4s %7s %9s %9s  %s\n", "site", "calls", "each", "costs", "at");
	for (size_t i = 0; i < origins->nr && i < MAX_SHOWN_ORIGINS; i++) {
		const struct origin *origin = &origins->rows[i];

		put(&terminal, PLAIN, "%4zu %7s %9s %9s  ", i + 1, calls_of(origin).text,
		    mean_size(origin).text, duration(origin->saving_ns.mid).text);
		put_code(&terminal, &origin->code);
	}
	put_rest(&terminal, origins->nr, MAX_SHOWN_ORIGINS);
	put(&terminal, DIM, "Next: --site 1 --remove, or --site 1 --add COUNT --size BYTES\n");
}

static json_t *origin_object(const struct origin *origin)
{
	json_t *object = code_object(&origin->code);

	json_object_update_new(object, json_pack("{sI so so}", "calls",
						 (json_int_t)fmin(origin->count, 0x1p62), "bytes",
						 real_if(true, origin->bytes), "seconds",
						 seconds_if(true, origin->saving_ns.mid)));
	return object;
}

void report_origins_json(const struct origins *origins, FILE *out)
{
	json_t *sites = json_array();

	for_each_row(origin, origins)
		json_array_append_new(sites, origin_object(origin));
	put_json(json_pack("{so}", "sites", sites), out);
}

static double own_run_ns(const struct forecast *forecast)
{
	return forecast->findings->wall_ns * (1 - forecast->findings->overhead);
}

static char *forecast_sentence(const struct forecast *forecast)
{
	const struct range *change = &forecast->change_ns;
	double run_ns = own_run_ns(forecast);

	if (!forecast->per_call)
		return xasprintf(
			"Removing its allocations would save %s (%s to %s): %s of a run of %s.",
			duration(-change->mid).text, duration(-change->high).text,
			duration(-change->low).text, percent(ratio(-change->mid, run_ns)).text,
			duration(run_ns).text);
	return xasprintf(
		"Adding %g of %s to each call would cost %s (%s to %s): a run of %s would take %.3gx as long.",
		forecast->per_call, bytes((int64_t)forecast->size).text, duration(change->mid).text,
		duration(change->low).text, duration(change->high).text, duration(run_ns).text,
		1 + ratio(change->mid, run_ns));
}

void report_forecast_text(const struct forecast *forecast, FILE *out)
{
	struct terminal terminal = terminal_of(out);
	char *sentence = forecast_sentence(forecast);

	put_code(&terminal, &forecast->origin.code);
	put(&terminal, DIM, "%s calls of about %s under %s", calls_of(&forecast->origin).text,
	    mean_size(&forecast->origin).text, forecast->findings->allocator);
	if (forecast->nr_origins > 1)
		put(&terminal, DIM, ", on %zu lines", forecast->nr_origins);
	fputs("\n\n", out);
	put_paragraph(&terminal, BOLD, 0, sentence);
	put_paragraph(&terminal, PLAIN, 0, basis_words[forecast->basis]);
	if (forecast->per_call)
		put(&terminal, PLAIN,
		    "Each is taken to be written once, and freed before the next.\n");
	if (forecast->extrapolation) {
		sentence = reconcat(sentence, "This extrapolates: ",
				    extrapolation_words[forecast->extrapolation], ".", NULL);
		put_paragraph(&terminal, YELLOW, 0, sentence);
	}
	free(sentence);
}

void report_forecast_json(const struct forecast *forecast, FILE *out)
{
	struct range seconds = scale_range(forecast->change_ns, 1.0 / NSEC_PER_SEC);
	struct range share = scale_range(forecast->change_ns, ratio(1, own_run_ns(forecast)));
	json_t *object =
		json_pack("{so so ss sb ss?}", "site", origin_object(&forecast->origin),
			  "run_seconds", seconds_if(true, own_run_ns(forecast)), "basis",
			  basis_words[forecast->basis], "extrapolates", !!forecast->extrapolation,
			  "extrapolates_because", extrapolation_words[forecast->extrapolation]);

	set_range(object, "change_seconds", true, &seconds);
	set_range(object, "change", true, &share);
	put_json(object, out);
}

// SPDX-License-Identifier: GPL-2.0
/* The log's figures beside the prediction, as text and as JSON. */
#include "base/arithmetic.h"
#include "base/clock.h"
#include "gc/gc.h"
#include "model/range.h"
#include "report/json_values.h"
#include "report/terminal.h"

static const char *const collector_words[] = {
	[COLLECTOR_SERIAL] = "Serial", [COLLECTOR_PARALLEL] = "Parallel", [COLLECTOR_G1] = "G1"
};

static const char adaptive_reason[] =
	"The young generation changed size during the run, and the collector would size it anew for more allocation, so the range is wide. For a narrow one, log a run with -Xmn and -XX:-UseAdaptiveSizePolicy.";

static double nr_young(const struct gc_log *log)
{
	return log->young.nr + log->forced_young.nr;
}

static double nr_full(const struct gc_log *log)
{
	return log->full.nr + log->forced_full.nr;
}

static double pause_ns(const struct gc_log *log)
{
	return log->young.ns + log->forced_young.ns + log->full.ns + log->forced_full.ns;
}

static double per_second(const struct gc_log *log, double bytes)
{
	return log->elapsed_ns ? bytes / gc_run_ns(log) * NSEC_PER_SEC : NAN;
}

static struct label size(double amount)
{
	return bytes((int64_t)clamp(amount, 0, 0x1p62));
}

static void put_flow(const struct terminal *terminal, const struct gc_log *log, const char *name,
		     double amount)
{
	put(terminal, PLAIN, "  %-10s%9s %9s%s %6.1f%%\n", name, size(amount).text,
	    log->elapsed_ns ? size(per_second(log, amount)).text : "-",
	    log->elapsed_ns ? "/s" : "  ", 100 * amount / log->allocated);
}

static void put_count(const struct terminal *terminal, const char *name, double nr,
		      const struct range *predicted)
{
	put(terminal, PLAIN, "  %-10s%9.0f", name, nr);
	if (predicted)
		put(terminal, PLAIN, " %11.0f (%.0f to %.0f)", predicted->mid,
		    floor(predicted->low), ceil(predicted->high));
	put(terminal, PLAIN, "\n");
}

static void put_notes(const struct terminal *terminal, const struct gc_log *log,
		      const struct gc_prediction *prediction)
{
	if (log->other.nr)
		put(terminal, DIM, "Marking paused it %.0f times more, for %s.\n", log->other.nr,
		    duration(log->other.ns).text);
	if (!log->elapsed_ns)
		put(terminal, DIM,
		    "Rates need a clock among the log's decorators, such as uptime.\n");
	if (log->first_id > 1)
		put(terminal, YELLOW,
		    "The log starts at GC(%lld): if it was rotated, give all its parts.\n",
		    (long long)log->first_id);
	if (log->has_gaps)
		put(terminal, YELLOW,
		    "Collections are missing from the middle of the log, and from these totals.\n");
	if (!prediction)
		put(terminal, DIM, "For a prediction, give --extra-bytes or --extra-rate.\n");
	else if (prediction->is_adaptive)
		put_paragraph(terminal, YELLOW, 0, adaptive_reason);
}

void put_gc_text(const struct gc_log *log, const struct gc_prediction *prediction, FILE *out)
{
	struct terminal terminal = terminal_of(out);

	put(&terminal, BOLD, "%s paused the program for %s", collector_words[log->collector],
	    duration(pause_ns(log)).text);
	if (log->elapsed_ns)
		put(&terminal, BOLD, ", which is %s of %s",
		    percent(pause_ns(log) / gc_run_ns(log)).text, duration(gc_run_ns(log)).text);
	fputs("\n\n", out);
	put(&terminal, BOLD, "%-12s%9s %11s %7s\n", "Bytes", "total", "rate", "share");
	put_flow(&terminal, log, "allocated", log->allocated);
	put_flow(&terminal, log, "survived", log->survived);
	put_flow(&terminal, log, "promoted", log->promoted);
	put(&terminal, PLAIN, "\n");
	put(&terminal, BOLD, "%-12s%9s", "Collections", "logged");
	if (prediction)
		put(&terminal, BOLD, "   with %s more, short-lived",
		    size(prediction->extra_bytes).text);
	put(&terminal, PLAIN, "\n");
	put_count(&terminal, "young", nr_young(log), prediction ? &prediction->young : NULL);
	put_count(&terminal, "full", nr_full(log), prediction ? &prediction->full : NULL);
	put(&terminal, PLAIN, "  %-10s%9s", "paused", duration(pause_ns(log)).text);
	if (prediction)
		put(&terminal, PLAIN, " %11s (%s to %s)", duration(prediction->pause_ns.mid).text,
		    duration(prediction->pause_ns.low).text,
		    duration(prediction->pause_ns.high).text);
	fputs("\n\n", out);
	put_notes(&terminal, log, prediction);
}

static json_int_t whole(double value)
{
	return (json_int_t)clamp(round(value), 0, 0x1p62);
}

static json_t *prediction_object(const struct gc_prediction *prediction)
{
	struct range all = add_ranges(prediction->young, prediction->full);
	struct range seconds = scale_range(prediction->pause_ns, 1.0 / NSEC_PER_SEC);
	json_t *object = json_pack(
		"{sI sI sI sI sI sI ss?}", "extra_bytes", whole(prediction->extra_bytes),
		"collections", whole(all.mid), "collections_low", whole(floor(all.low)),
		"collections_high", whole(ceil(all.high)), "young_collections",
		whole(prediction->young.mid), "full_collections", whole(prediction->full.mid),
		"widened_because", prediction->is_adaptive ? adaptive_reason : NULL);

	set_range(object, "gc_seconds", true, &seconds);
	return object;
}

static void set_flow(json_t *object, const struct gc_log *log, const char *name, double amount)
{
	json_object_update_new(object, json_pack("{s+I s+o}", name, "_bytes", whole(amount), name,
						 "_bytes_per_second",
						 real_if(true, per_second(log, amount))));
}

void put_gc_json(const struct gc_log *log, const struct gc_prediction *prediction, FILE *out)
{
	json_t *object = json_pack(
		"{ss sI sI sI so so so sI}", "collector", collector_words[log->collector],
		"collections", whole(nr_young(log) + nr_full(log)), "young_collections",
		whole(nr_young(log)), "full_collections", whole(nr_full(log)), "gc_seconds",
		seconds_if(true, pause_ns(log)), "other_pause_seconds",
		seconds_if(true, log->other.ns), "run_seconds",
		seconds_if(log->elapsed_ns, gc_run_ns(log)), "first_id", (json_int_t)log->first_id);

	json_object_set_new(object, "has_gaps", json_boolean(log->has_gaps));
	set_flow(object, log, "allocated", log->allocated);
	set_flow(object, log, "survived", log->survived);
	set_flow(object, log, "promoted", log->promoted);
	json_object_set_new(object, "predicted",
			    prediction ? prediction_object(prediction) : json_null());
	put_json(object, out);
}

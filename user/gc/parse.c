// SPDX-License-Identifier: GPL-2.0
/*
 * Sums HotSpot's unified log by collection. The lines of one all carry "GC(id)",
 * and the last of them that matters gives its pause. All other text is passed over.
 */
#include "base/arithmetic.h"
#include "base/clock.h"
#include "base/compiler.h"
#include "base/sizes.h"
#include "base/table.h"
#include "gc/gc.h"
#include "gc/scan.h"

#define MAX_SAMPLE 4096
/* With fewer, start-up is all that the log shows. */
#define MIN_YOUNG_COLLECTIONS 3
/* Ids that go back further than a concurrent cycle lasts are those of a new JVM. */
#define MAX_ID_STEP 64

struct gc_parser {
	int64_t id;
	struct space young, eden, survivor, old, humongous;
	double aged_bytes, age_bytes;

	bool has_failed; /* it ran out of room, and left objects where they were */

	int64_t highest_id, full_id;
	double full_ns;				      /* of the last full collection */
	double young_left, eden_left, humongous_left; /* by the last pause */
	double unaged_survived;			      /* in collections with no age table */
	double region_bytes;			      /* 0 until the log says */
	double freed_bytes, freed_regions;
	double last_ns; /* of the last pause; NAN if not known */
	bool has_gap;	/* since then */
	double nr_detailed;
	const char *foreign; /* a collector that is not modelled */
	bool is_pre_unified;
	bool has_two_collectors; /* G1 counts regions and the others bytes, so no sum is right */
};

/* Neither a restart of the JVM nor a missing part is time in which it allocated @bytes. */
static void keep_time(struct gc_log *log, double ns, double bytes)
{
	struct gc_parser *parser = log->parser;

	log->allocated += bytes;
	if (ns >= parser->last_ns && !parser->has_gap) {
		log->elapsed_ns += ns - parser->last_ns;
		log->timed_bytes += bytes;
	}
	parser->last_ns = ns;
	parser->has_gap = false;
}

static void keep_sample(struct gc_log *log, const struct collection *collection)
{
	if ((size_t)log->parser->nr_detailed++ % log->stride)
		return;
	*add_row(&log->sample) = *collection;
	if (log->sample.nr < MAX_SAMPLE)
		return;
	log->sample.nr /= 2;
	log->stride *= 2;
	for (size_t i = 0; i < log->sample.nr; i++)
		log->sample.rows[i] = log->sample.rows[2 * i];
}

static double eden_used(const struct gc_parser *parser)
{
	return parser->eden.is_known ? fmax(0, parser->eden.before - parser->eden_left) :
				       fmax(0, parser->young.before - parser->young_left);
}

static struct collection describe_young(const struct gc_log *log, const char *text)
{
	const struct gc_parser *parser = log->parser;
	bool is_g1 = log->collector == COLLECTOR_G1;

	return (struct collection){
		.id = parser->id,
		.eden = eden_used(parser),
		.survived = is_g1 ? parser->survivor.after : parser->young.after,
		.promoted = strstr(text, "Mixed") ? NAN :
						    fmax(0, parser->old.after - parser->old.before),
		.survivor_capacity = parser->survivor.is_known ?
					     parser->survivor.capacity :
					     fmax(0, parser->young.capacity - eden_used(parser)),
		.young_capacity = is_g1 ? parser->eden.capacity + parser->survivor.after :
					  parser->young.capacity,
		.aged_bytes = parser->aged_bytes,
		.age_bytes = parser->age_bytes,
	};
}

static void count_pause(struct pauses *pauses, double ns)
{
	pauses->nr++;
	pauses->ns += ns;
}

static void end_young(struct gc_log *log, const char *text, double ns, struct space heap)
{
	struct gc_parser *parser = log->parser;
	struct collection collection = describe_young(log, text);

	/* Up to JDK 12, Serial's young pause lasts through the full one that it led to. */
	if (parser->id == parser->full_id - 1 && log->collector == COLLECTOR_SERIAL) {
		ns = fmax(0, ns - parser->full_ns);
		parser->has_failed = true;
	}
	collection.pause_ns = ns;
	collection.is_forced = !strstr(text, "Allocation Failure") &&
			       !strstr(text, "G1 Evacuation") && !strstr(text, "G1 Preventive") &&
			       !strstr(text, "GCLocker");
	count_pause(collection.is_forced ? &log->forced_young : &log->young, ns);
	log->unforced_eden += collection.is_forced ? 0 : collection.eden;
	if (parser->has_failed || strstr(text, "Evacuation Failure"))
		return;
	if (!parser->old.is_known || !(parser->young.is_known || parser->survivor.is_known))
		return;
	if (!log->old_room)
		log->old_room = fmax(0, parser->old.capacity - parser->old.before);
	parser->freed_bytes += heap.before - heap.after;
	parser->freed_regions += parser->eden.before + parser->survivor.before -
				 parser->survivor.after + parser->old.before - parser->old.after +
				 parser->humongous.before - parser->humongous.after;
	log->survived += fmax(0, collection.aged_bytes);
	parser->unaged_survived += isnan(collection.aged_bytes) ? collection.survived : 0;
	log->promoted += fmax(0, collection.promoted);
	keep_sample(log, &collection);
}

static void end_full(struct gc_log *log, const char *text, double ns)
{
	struct gc_parser *parser = log->parser;
	bool is_forced = !strstr(text, "Allocation Failure") && !strstr(text, "Ergonomics") &&
			 !strstr(text, "G1 Evacuation") && !strstr(text, "G1 Compaction");

	count_pause(is_forced ? &log->forced_full : &log->full, ns);
	parser->full_id = parser->id;
	parser->full_ns = ns;
	if (!is_forced && parser->old.capacity)
		log->old_room = fmax(0, parser->old.capacity - parser->old.after);
}

/* As in "Pause Young (Allocation Failure) 38M->13M(124M) 6.093ms"; that which starts it has no
 * sizes. */
static void read_pause(struct gc_log *log, const char *line, const char *text)
{
	struct gc_parser *parser = log->parser;
	const char *at = strstr(text, "->");
	struct space heap;
	double ns;

	if (!at)
		return;
	while (at > text && at[-1] != ' ')
		at--;
	heap = read_space(&at);
	ns = heap.is_known ? number(&at) * NSEC_PER_MSEC : NAN;
	if (isnan(ns) || !skip(&at, "ms"))
		return;
	if (log->first_id == NONE)
		log->first_id = parser->id;
	/* Before JDK 11, G1 had other names for its young pauses. */
	at = text;
	if (skip(&at, "Young") || skip(&at, "Initial Mark") || skip(&at, "Mixed")) {
		end_young(log, text, ns, heap);
	} else if (skip(&at, "Full")) {
		end_full(log, text, ns);
	} else {
		count_pause(&log->other, ns);
		return;
	}
	keep_time(log, time_of(line, text),
		  eden_used(parser) + fmax(0, parser->humongous.before - parser->humongous_left));
	parser->young_left = parser->young.after;
	parser->eden_left = parser->eden.after;
	parser->humongous_left = parser->humongous.after;
}

static void set_collector(struct gc_log *log, enum collector collector)
{
	log->parser->has_two_collectors |= log->collector && log->collector != collector;
	log->collector = collector;
}

static void read_young(struct gc_log *log, const char *at, enum collector collector)
{
	struct gc_parser *parser = log->parser;

	set_collector(log, collector);
	parser->young = read_space(&at);
	if (skip(&at, " Eden:"))
		parser->eden = read_space(&at);
	if (skip(&at, " From:"))
		parser->survivor = read_space(&at);
}

static void read_age(struct gc_parser *parser, const char *at)
{
	double age = number(&at), bytes = skip(&at, ":") ? number(&at) : NAN;

	if (!isnan(age + bytes) && skip(&at, " bytes")) {
		parser->aged_bytes = fmax(0, parser->aged_bytes) + bytes;
		parser->age_bytes += age * bytes;
	}
}

static void read_threshold(struct gc_log *log, const char *at)
{
	double desired = number(&at);

	at = strstr(at, "(max");
	if (!at || isnan(desired))
		return;
	at += strcspn(at, "0123456789");
	log->desired_survivors = desired;
	log->max_age = fmax(1, number(&at));
}

static void read_detail(struct gc_log *log, const char *line, const char *at)
{
	struct gc_parser *parser = log->parser;

	if (skip(&at, "Pause ")) {
		read_pause(log, line, at);
	} else if (skip(&at, "- age")) {
		read_age(parser, at);
	} else if (skip(&at, "DefNew:")) {
		read_young(log, at, COLLECTOR_SERIAL);
	} else if (skip(&at, "PSYoungGen:")) {
		read_young(log, at, COLLECTOR_PARALLEL);
	} else if (skip(&at, "Eden regions:")) {
		set_collector(log, COLLECTOR_G1);
		parser->eden = read_space(&at);
	} else if (skip(&at, "Survivor regions:")) {
		parser->survivor = read_space(&at);
	} else if (skip(&at, "Tenured:") || skip(&at, "ParOldGen:") || skip(&at, "PSOldGen:") ||
		   skip(&at, "Old regions:")) {
		parser->old = read_space(&at);
	} else if (skip(&at, "Humongous regions:")) {
		parser->humongous = read_space(&at);
	} else if (skip(&at, "Desired survivor size")) {
		read_threshold(log, at);
	} else if (skip(&at, "Promotion failed") || skip(&at, "To-space exhausted")) {
		parser->has_failed = true;
	} else if (skip(&at, "ParNew:") || skip(&at, "CMS:")) {
		parser->foreign = "CMS";
	} else if (skip(&at, "Garbage Collection (") || skip(&at, "Major Collection (")) {
		parser->foreign = "ZGC";
	} else if (skip(&at, "Concurrent evacuation")) {
		parser->foreign = "Shenandoah";
	}
}

static void read_header(struct gc_parser *parser, const char *line)
{
	static const char *const foreign[][2] = { { "The Z Garbage Collector", "ZGC" },
						  { "Shenandoah", "Shenandoah" },
						  { "Epsilon", "Epsilon" },
						  { "Concurrent Mark Sweep", "CMS" } };
	const char *at = strstr(line, "Using ");

	for (size_t i = 0; at && i < ARRAY_SIZE(foreign); i++)
		if (!strncmp(at + strlen("Using "), foreign[i][0], strlen(foreign[i][0])))
			parser->foreign = foreign[i][1];
	at = strstr(line, "Heap Region Size: ") ?: strstr(line, "Heap region size: ");
	if (at && (at = strchr(at, ':') + 1))
		parser->region_bytes = fmax(0, amount(&at));
	parser->is_pre_unified |=
		(strstr(line, "[GC") || strstr(line, "[Full GC")) && !strstr(line, "[GC(");
}

static struct gc_parser *parser_of(struct gc_log *log)
{
	if (!log->parser) {
		log->parser = xcalloc(1, sizeof(*log->parser));
		log->parser->id = log->parser->highest_id = log->first_id = NONE;
		log->parser->last_ns = NAN;
		log->stride = 1;
	}
	return log->parser;
}

/* G1's concurrent cycles have ids of their own, whose lines come between those of a pause. */
static bool starts_anew(const char *text)
{
	return strncmp(text, "Concurrent", strlen("Concurrent")) != 0 ||
	       !strncmp(text, "Concurrent evacuation", strlen("Concurrent evacuation"));
}

/* G1 numbers a concurrent cycle before it logs it, so one id may be skipped for a while. */
static void follow_ids(struct gc_log *log, int64_t id)
{
	struct gc_parser *parser = log->parser;
	bool skips = parser->highest_id != NONE && id > parser->highest_id + 2;

	if (id <= parser->highest_id && id >= parser->highest_id - MAX_ID_STEP)
		return;
	log->has_gaps |= skips;
	parser->has_gap |= skips || id < parser->highest_id;
	parser->highest_id = id;
}

void gc_log_line(struct gc_log *log, const char *line)
{
	struct gc_parser *parser = parser_of(log);
	int64_t id;
	const char *text = after_id(line, &id);

	if (!text) {
		read_header(parser, line);
		return;
	}
	follow_ids(log, id);
	if (id != parser->id && starts_anew(text)) {
		parser->has_failed = false;
		parser->id = id;
		parser->young = parser->eden = parser->survivor = parser->old = parser->humongous =
			(struct space){ 0 };
		parser->aged_bytes = NAN;
		parser->age_bytes = 0;
	}
	read_detail(log, line, text);
}

/* A later part of a rotated log does not say how large a region is. */
static void convert_regions(struct gc_log *log)
{
	struct gc_parser *parser = log->parser;
	double bytes = parser->region_bytes ?:
					      exp2(round(log2(fmax(
						      MIB, ratio(parser->freed_bytes, parser->freed_regions)))));

	log->allocated *= bytes;
	log->timed_bytes *= bytes;
	log->promoted *= bytes;
	log->unforced_eden *= bytes;
	parser->unaged_survived *= bytes;
	for_each_row(collection, &log->sample) {
		collection->eden *= bytes;
		collection->survived *= bytes;
		collection->promoted *= bytes;
		collection->survivor_capacity *= bytes;
		collection->young_capacity *= bytes;
	}
}

char *gc_log_finish(struct gc_log *log)
{
	const struct gc_parser *parser = parser_of(log);

	if (parser->foreign && !parser->nr_detailed)
		return xasprintf("the log is of %s; only Serial, Parallel and G1 are modelled",
				 parser->foreign);
	if (parser->has_two_collectors)
		return xstrdup("the log holds runs of two collectors; give the log of one run");
	if (parser->is_pre_unified && !log->young.nr)
		return xstrdup(
			"the log has the format of JDK 8 and earlier; run JDK 9 or later with -Xlog:gc*");
	if (log->young.nr < MIN_YOUNG_COLLECTIONS)
		return xasprintf(
			"too few collections: the log has %.0f of a full young generation, and %d are needed; log a longer run with -Xlog:gc*",
			log->young.nr, MIN_YOUNG_COLLECTIONS);
	if (parser->nr_detailed < MIN_YOUNG_COLLECTIONS || !log->unforced_eden || !log->collector)
		return xstrdup(
			"the log does not give the sizes of the generations; use -Xlog:gc*, with the star");
	if (!log->timed_bytes)
		log->elapsed_ns = 0;
	if (log->collector == COLLECTOR_G1)
		convert_regions(log);
	log->survived += parser->unaged_survived;
	return NULL;
}

void gc_log_free(struct gc_log *log)
{
	free(log->parser);
	free(log->sample.rows);
}

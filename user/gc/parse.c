// SPDX-License-Identifier: GPL-2.0
/*
 * Sums HotSpot's unified log by collection. The lines of one all carry "GC(id)",
 * and the last of them that matters gives its pause. All other text is passed over.
 */
#include <ctype.h>
#include <string.h>
#include <time.h>

#include "gc/gc.h"
#include "model/arithmetic.h"

#define KIB 1024.0
#define MIB (1024 * KIB)
#define MAX_SAMPLE 4096
/* With fewer, start-up is all that the log shows. */
#define MIN_YOUNG_COLLECTIONS 3
#define MAX_DIGITS 19
/* G1 pauses this often at most during one concurrent cycle, whose id then comes again. */
#define MAX_ID_STEP 64

/* As in "DefNew: 28128K(29504K)->1888K(29504K)"; older JVMs give no capacity before. */
struct space {
	double before, after, capacity;
	bool is_known;
};

struct gc_parser {
	int64_t id;
	struct space young, eden, survivor, old, humongous;
	double aged_bytes, age_bytes;

	double young_left, humongous_left; /* by the last pause */
	double region_bytes;		   /* 0 until the log says */
	double freed_bytes, freed_regions, heap_bytes;
	double last_ns; /* of the last pause; NAN if not known */
	bool has_gap;	/* since then */
	double nr_detailed;
	const char *foreign; /* a collector that is not modelled */
	bool is_pre_unified;
};

static bool skip(const char **at, const char *word)
{
	if (strncmp(*at, word, strlen(word)) != 0)
		return false;
	*at += strlen(word);
	return true;
}

/* With a decimal point or comma, whatever our own locale. NAN if there is none. */
static double number(const char **at)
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

static double amount(const char **at)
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

static struct space read_space(const char **at)
{
	struct space space = { .before = amount(at) };

	in_brackets(at);
	space.after = skip(at, "->") ? amount(at) : NAN;
	space.capacity = in_brackets(at);
	space.is_known = !isnan(space.before + space.after + space.capacity);
	return space.is_known ? space : (struct space){ 0 };
}

/* Of the first decorator that is a clock. NAN if none is. */
static double time_of(const char *line, const char *end)
{
	for (const char *at = line; (at = memchr(at, '[', end - at));) {
		struct tm date = { 0 };
		const char *rest = strptime(++at, "%Y-%m-%dT%H:%M:", &date), *unit = rest ?: at;
		double value = number(&unit);

		if (rest && !isnan(value) && strptime(unit, "%z", &date)) {
			long offset = date.tm_gmtoff;

			return ((double)(timegm(&date) - offset) + value) * NSEC_PER_SEC;
		}
		unit += strspn(unit, " ");
		value *= skip(&unit, "s")  ? NSEC_PER_SEC :
			 skip(&unit, "ms") ? NSEC_PER_MSEC :
			 skip(&unit, "ns") ? 1 :
					     NAN;
		if (!isnan(value) && unit[strspn(unit, " ")] == ']')
			return value;
	}
	return NAN;
}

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
	return parser->eden.is_known ? parser->eden.before :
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
		.promoted = strstr(text, "(Mixed)") ?
				    NAN :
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

	collection.pause_ns = ns;
	collection.is_forced = strstr(text, "System.gc") || strstr(text, "Metadata") ||
			       strstr(text, "Humongous") || strstr(text, "Periodic");
	count_pause(collection.is_forced ? &log->forced_young : &log->young, ns);
	if (!parser->old.is_known || !(parser->young.is_known || parser->survivor.is_known))
		return;
	if (!log->old_room)
		log->old_room = fmax(0, parser->old.capacity - parser->old.before);
	parser->heap_bytes = heap.capacity;
	parser->freed_bytes += heap.before - heap.after;
	parser->freed_regions += parser->eden.before + parser->survivor.before -
				 parser->survivor.after + parser->old.before - parser->old.after +
				 parser->humongous.before - parser->humongous.after;
	log->survived += collection.survived;
	log->promoted += fmax(0, collection.promoted);
	keep_sample(log, &collection);
}

static void end_full(struct gc_log *log, const char *text, double ns)
{
	struct gc_parser *parser = log->parser;
	bool is_forced = !strstr(text, "Allocation Failure") && !strstr(text, "Ergonomics") &&
			 !strstr(text, "G1 Evacuation") && !strstr(text, "G1 Compaction");

	count_pause(is_forced ? &log->forced_full : &log->full, ns);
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

	while (at && at > text && at[-1] != ' ')
		at--;
	heap = at ? read_space(&at) : (struct space){ 0 };
	ns = heap.is_known ? number(&at) * NSEC_PER_MSEC : NAN;
	if (isnan(ns) || !skip(&at, "ms"))
		return;
	if (log->first_id == NONE)
		log->first_id = parser->id;
	/* Before JDK 11, G1 had other names for its young pauses. */
	if (skip(&text, "Young") || skip(&text, "Initial Mark") || skip(&text, "Mixed")) {
		end_young(log, text, ns, heap);
	} else if (skip(&text, "Full")) {
		end_full(log, text, ns);
	} else {
		count_pause(&log->other, ns);
		return;
	}
	keep_time(log, time_of(line, text),
		  eden_used(parser) + fmax(0, parser->humongous.before - parser->humongous_left));
	parser->young_left = parser->young.after;
	parser->humongous_left = parser->humongous.after;
}

static void read_young(struct gc_log *log, const char *at, enum collector collector)
{
	struct gc_parser *parser = log->parser;

	log->collector = collector;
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
		log->collector = COLLECTOR_G1;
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
	at = strstr(line, "egion Size: ") ?: strstr(line, "egion size: ");
	if (at && (at = strchr(at, ':') + 1))
		parser->region_bytes = fmax(0, amount(&at));
	parser->is_pre_unified |=
		(strstr(line, "[GC") || strstr(line, "[Full GC")) && !strstr(line, "[GC(");
}

/* The program's own line may have ended with no newline, so it is the last that counts. */
static const char *after_id(const char *line, int64_t *id)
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

int64_t gc_line_id(const char *line)
{
	int64_t id;

	after_id(line, &id);
	return id;
}

static struct gc_parser *parser_of(struct gc_log *log)
{
	if (!log->parser) {
		log->parser = xcalloc(1, sizeof(*log->parser));
		log->parser->id = log->first_id = NONE;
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

void gc_log_line(struct gc_log *log, const char *line)
{
	struct gc_parser *parser = parser_of(log);
	int64_t id;
	const char *text = after_id(line, &id);

	if (!text) {
		read_header(parser, line);
		return;
	}
	if (id != parser->id && starts_anew(text)) {
		parser->has_gap |= llabs(id - parser->id) > MAX_ID_STEP;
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
	const struct gc_parser *parser = log->parser;
	double bytes = parser->region_bytes ?:
					      exp2(round(log2(fmax(
						      MIB, ratio(parser->freed_bytes, parser->freed_regions)))));

	log->allocated *= bytes;
	log->timed_bytes *= bytes;
	log->promoted *= bytes;
	log->survived *= bytes;
	log->old_room = parser->heap_bytes;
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
	if (parser->is_pre_unified && !log->young.nr)
		return xstrdup(
			"the log has the format of JDK 8 and earlier; run JDK 9 or later with -Xlog:gc*");
	if (log->young.nr < MIN_YOUNG_COLLECTIONS)
		return xasprintf(
			"too few collections: the log has %.0f of a full young generation, and %d are needed; log a longer run with -Xlog:gc*",
			log->young.nr, MIN_YOUNG_COLLECTIONS);
	if (parser->nr_detailed < MIN_YOUNG_COLLECTIONS || !log->allocated)
		return xstrdup(
			"the log does not give the sizes of the generations; use -Xlog:gc*, with the star");
	if (!log->timed_bytes)
		log->elapsed_ns = 0;
	if (log->collector == COLLECTOR_G1)
		convert_regions(log);
	return NULL;
}

void gc_log_free(struct gc_log *log)
{
	free(log->parser);
	free(log->sample.rows);
}

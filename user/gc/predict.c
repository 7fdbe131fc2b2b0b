// SPDX-License-Identifier: GPL-2.0
/*
 * More garbage brings more collections, but each copies only what is alive. That is
 * of two kinds. Transient objects are as many at any moment, however often one
 * looks. Lasting ones come at the program's own pace, so each collection meets fewer
 * new ones, and copies each until it is old enough or the survivor space is full.
 */
#include "base/arithmetic.h"
#include "base/covariance.h"
#include "base/table.h"
#include "gc/gc.h"
#include "model/range.h"

/* HotSpot's defaults: MaxTenuringThreshold, and TargetSurvivorRatio, which Parallel ignores. */
#define MAX_AGE 15
#define TARGET_SURVIVOR_SHARE 0.5
/* A survivor space this full has overflowed into the old generation. */
#define OVERFLOWED 0.95
/* Of the collections: fewer that did not overflow are exceptions, and tell nothing. */
#define MIN_CALM_SHARE 0.1
/* A young generation that varies by more than this is being resized. */
#define FIXED_SPREAD 1.15
/* The log tells a pause's fixed part if what was copied explains this much of the variance. */
#define MIN_FIT 0.5
/* Otherwise: reaching a safepoint and scanning the roots, as a share of a pause. */
#define FIXED_SHARE 0.1
/* One collection's pause differs this much from run to run. */
static const struct range PAUSE_SPREAD = { 0.8, 1, 1.25 };
/* Eden is not always as full at a collection, and the run's end falls between two. */
static const struct range COUNT_SPREAD = { 0.97, 1, 1.03 };
/* The collector may grow the young generation until the collections are no more than before. */
#define ADAPTIVE_HIGH 1.25

struct survival {
	double lasting;	 /* bytes that each collection meets for the first time */
	double lifetime; /* of transient objects, in collections; 1 if it is that or less */
};

struct copying {
	double copied, promoted, survived;
};

static double survived(const struct collection *collection)
{
	return isnan(collection->aged_bytes) ? collection->survived : collection->aged_bytes;
}

static double copied(const struct collection *collection, double lasting)
{
	return survived(collection) +
	       (isnan(collection->promoted) ? lasting : collection->promoted);
}

static bool has_overflowed(const struct collection *collection)
{
	return collection->survived >= OVERFLOWED * collection->survivor_capacity;
}

/* Until then, lasting objects are still ageing and none is promoted. */
static bool is_warm(const struct gc_log *log, const struct collection *collection)
{
	return collection->id > MAX_AGE || collection >= log->sample.rows + log->sample.nr / 2;
}

/*
 * Where the survivor space always overflows, transient objects are promoted too. But
 * the first collection had none to copy again, so what later ones copy more has lasted.
 */
static double find_lasting(const struct gc_log *log)
{
	double nr = 0, nr_calm = 0, promoted = 0, calm = 0, survivors = 0, least = INFINITY;

	for_each_row(collection, &log->sample) {
		if (isnan(collection->promoted) || collection->is_forced)
			continue;
		least = fmin(least, copied(collection, 0));
		if (!is_warm(log, collection))
			continue;
		nr++;
		promoted += collection->promoted;
		survivors += survived(collection);
		nr_calm += !has_overflowed(collection);
		calm += has_overflowed(collection) ? 0 : collection->promoted;
	}
	if (!nr || nr_calm >= MIN_CALM_SHARE * nr)
		return ratio(calm, nr_calm);
	return fmin(promoted / nr, least * ratio(survivors + promoted - nr * least, survivors));
}

/* Objects that all live for n collections have a mean age of (n + 1) / 2. */
static double find_lifetime(const struct gc_log *log, double lasting)
{
	double bytes = 0, ages = 0;

	for_each_row(collection, &log->sample) {
		if (isnan(collection->aged_bytes) || !is_warm(log, collection))
			continue;
		bytes += collection->aged_bytes;
		ages += collection->age_bytes;
	}
	return lasting * (double)log->sample.nr > bytes / MAX_AGE ?
		       1 :
		       fmax(1, 2 * ratio(ages, bytes) - 1);
}

/* A steady state, with @pace times as many collections for the same work. */
static struct copying simulate(const struct gc_log *log, const struct collection *like,
			       double transient, struct survival survival, double pace)
{
	double max_age = log->max_age ?: MAX_AGE, capacity = like->survivor_capacity;
	double desired = log->desired_survivors ?: TARGET_SURVIVOR_SHARE * capacity;
	double lasting = survival.lasting / pace, ages = max_age, kept;

	/* Those that now outlive the threshold are promoted like any other. */
	if (survival.lifetime * pace > max_age + 1 && survival.lifetime > 1) {
		lasting += transient / (survival.lifetime * pace);
		transient = 0;
	}
	if (log->collector != COLLECTOR_PARALLEL && lasting > 0)
		ages = clamp(floor((desired - transient) / lasting) + 1, 1, max_age);
	kept = fmin(transient + ages * lasting, capacity);
	/* The lasting ones among those that were kept are copied again. */
	return (struct copying){
		.copied = transient + lasting +
			  kept * ratio(ages * lasting, transient + ages * lasting),
		.promoted = lasting + fmax(0, transient - kept),
		.survived = kept,
	};
}

/* The transient bytes with which the model copies what this collection did. */
static double fit_transient(const struct gc_log *log, const struct collection *collection,
			    struct survival survival)
{
	double wanted = copied(collection, survival.lasting), low = 0, high = wanted;

	while (high - low > 1 + wanted / 1024) {
		double middle = (low + high) / 2;

		if (simulate(log, collection, middle, survival, 1).copied < wanted)
			low = middle;
		else
			high = middle;
	}
	return low;
}

/* The means over the collections. */
static struct copying copying_at(const struct gc_log *log, struct survival survival, double pace)
{
	double nr = (double)log->sample.nr;
	struct copying mean = { 0 };

	for_each_row(collection, &log->sample) {
		struct copying one = simulate(
			log, collection, fit_transient(log, collection, survival), survival, pace);

		mean.copied += one.copied / nr;
		mean.promoted += one.promoted / nr;
		mean.survived += one.survived / nr;
	}
	return mean;
}

/* Of the mean pause, by least squares against the bytes copied. */
static double find_fixed_share(const struct gc_log *log, double lasting)
{
	struct covariance sums = { 0 };

	for_each_row(collection, &log->sample)
		covariance_add(&sums, copied(collection, lasting), collection->pause_ns);
	if (sums.xy <= 0 || sums.xy * sums.xy < MIN_FIT * sums.xx * sums.yy)
		return FIXED_SHARE;
	return clamp(1 - ratio(sums.xy / sums.xx * sums.mean_x, sums.mean_y), 0, 1);
}

static bool is_adaptive(const struct gc_log *log)
{
	double least = INFINITY, most = 0;

	for_each_row(collection, &log->sample) {
		least = fmin(least, collection->young_capacity);
		most = fmax(most, collection->young_capacity);
	}
	return most > FIXED_SPREAD * least;
}

/* G1's survivors take their regions from eden. More garbage never means fewer collections. */
static double find_pace(const struct gc_log *log, struct survival survival, double growth)
{
	double eden = log->unforced_eden / log->young.nr, crowding;

	if (log->collector != COLLECTOR_G1)
		return growth;
	crowding =
		copying_at(log, survival, growth).survived - copying_at(log, survival, 1).survived;
	return fmax(1, growth * eden / fmax(eden / 2, eden - crowding));
}

/* The old generation fills with what is promoted. */
static double count_full(const struct gc_log *log, double promotion_growth)
{
	double filled = ratio(log->promoted * promotion_growth, log->old_room);

	if (log->full.nr)
		return round(log->full.nr * promotion_growth);
	/* It frees old regions by marking, and has kept up so far. */
	if (log->collector == COLLECTOR_G1)
		return 0;
	return fmax(0, floor(filled) - floor(ratio(log->promoted, log->old_room)));
}

/* With none in the log: a full collection copies what is alive, like a young one, and marks it. */
static double full_pause_ns(const struct gc_log *log)
{
	const struct pauses *seen = log->full.nr ? &log->full : &log->forced_full;

	return seen->nr ? seen->ns / seen->nr : 2 * log->young.ns / log->young.nr;
}

static struct range spanning(double mid, double first, double second)
{
	return (struct range){ fmin(mid, fmin(first, second)), mid,
			       fmax(mid, fmax(first, second)) };
}

static struct range plus(struct range range, double amount)
{
	return add_ranges(range, (struct range){ amount, amount, amount });
}

struct gc_prediction gc_predict(const struct gc_log *log, double extra_bytes)
{
	struct gc_prediction result = { .extra_bytes = extra_bytes,
					.is_adaptive = is_adaptive(log) };
	struct survival survival = { .lasting = find_lasting(log) };
	double pace, fixed = find_fixed_share(log, survival.lasting), each, promotion;
	struct copying before, after;
	struct range young_ns;

	survival.lifetime = find_lifetime(log, survival.lasting);
	pace = find_pace(log, survival, 1 + extra_bytes / log->unforced_eden);
	before = copying_at(log, survival, 1);
	after = copying_at(log, survival, pace);
	each = fixed + (1 - fixed) * (before.copied ? after.copied / before.copied : 1);
	promotion = before.promoted ? pace * after.promoted / before.promoted : 1;

	result.young = plus(scale_range(COUNT_SPREAD, log->young.nr * (pace - 1)), log->young.nr);
	result.full = spanning(count_full(log, promotion), count_full(log, 1),
			       count_full(log, promotion * PAUSE_SPREAD.high));
	/* At best the same bytes are copied in all, and at worst in each pause. */
	young_ns = spanning(pace * each, sqrt(pace * each * (1 + fixed * (pace - 1))),
			    pace * sqrt(each));
	if (result.is_adaptive) {
		result.young.low = log->young.nr;
		result.young.high *= ADAPTIVE_HIGH;
		young_ns.low = fmin(young_ns.low, 1);
		young_ns.high *= ADAPTIVE_HIGH;
	}
	result.pause_ns = add_ranges(scale_range(young_ns, log->young.ns),
				     scale_range(result.full, full_pause_ns(log)));
	result.pause_ns = multiply_ranges(
		plus(result.pause_ns, log->forced_young.ns + log->forced_full.ns), PAUSE_SPREAD);
	result.young = plus(result.young, log->forced_young.nr);
	result.full = plus(result.full, log->forced_full.nr);
	return result;
}

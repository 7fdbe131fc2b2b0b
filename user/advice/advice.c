// SPDX-License-Identifier: GPL-2.0
/* Orders the advice by how easy it is to try: a setting, another allocator, a change of code. */
#include <string.h>

#include "advice/advice.h"
#include "model/sites.h"

/* Of the loss: advice on a smaller cause would distract from the rest. */
#define MIN_ADVISED_SHARE 0.15
/* Of the loss: settings that win back less come last, however easy they are. */
#define MIN_LEADING_SHARE 0.1
/* Template instances run to kilobytes. */
#define MAX_NAME_BYTES 100

struct alternative {
	const char *name, *library;
	const char *reason;
};

static const struct alternative lean_calls[] = {
	{ "mimalloc", "libmimalloc.so.2",
	  "its calls take no lock, even to free another thread's block" },
	{ "tcmalloc", "libtcmalloc_minimal.so.4", "its threads cache blocks of up to 256 KiB" },
};

static const struct alternative keeps_memory[] = {
	{ "tcmalloc", "libtcmalloc_minimal.so.4", "it keeps freed memory of any size for reuse" },
	{},
};

static const struct alternative owns_lines[] = {
	{ "mimalloc", "libmimalloc.so.2",
	  "each of its pages serves one thread, to which freed blocks go back" },
	{},
};

static const struct alternative staggers[] = {
	{ "jemalloc", "libjemalloc.so.2", "it starts large blocks at a random cache line" },
	{ "glibc", NULL, "its headers shift each block against the last" },
};

static const struct alternative packs[] = {
	{ "jemalloc", "libjemalloc.so.2", "it keeps each size apart, and fills pages in order" },
	{ "mimalloc", "libmimalloc.so.2", "it fills one page with one size before the next" },
};

static const struct cure {
	const char *before_site, *after_site;
	const struct alternative *alternatives; /* two: the second is for users of the first */
} cures[NR_CAUSES] = {
	[CAUSE_SLOW_CALLS] = { "Make fewer calls in",
			       "reuse the objects, reserve room ahead, or take them from a pool",
			       lean_calls },
	[CAUSE_LOCK_WAIT] = { "Keep blocks with their thread in",
			      "free them where they were allocated, or hand them back in batches",
			      lean_calls },
	[CAUSE_SYSCALLS] = { "Keep the block in", "use it again, instead of freeing it each time",
			     keeps_memory },
	[CAUSE_REFAULTS] = { "Keep the memory that is allocated in",
			     "use it again, instead of freeing it each time", keeps_memory },
	[CAUSE_FALSE_SHARING] = { "Give each object a cache line of its own in",
				  "use aligned_alloc(64, n) or alignas(64), with a multiple of 64 bytes",
				  owns_lines },
	[CAUSE_CACHE_CONFLICT] = { "Stagger the objects that are allocated in",
				   "start each 64 bytes further in than the last, or keep their hot fields in one array",
				   staggers },
	[CAUSE_CACHE_LOCALITY] = { "Pack the objects that are allocated in",
				   "take them from an array or a pool of their own, in the order of their use",
				   packs },
	[CAUSE_TLB] = { "Pack the objects that are allocated in",
			"take them from a pool of their own, so that they fill fewer pages",
			packs },
};

struct range loss_to(const struct findings *findings, enum cause cause)
{
	for_each_row(finding, &findings->causes)
		if (finding->id == cause)
			return finding->lost;
	return (struct range){ 0 };
}

static void advise_allocator(struct findings *findings)
{
	enum cause cause = findings->causes.rows->id;
	const struct alternative *other = cures[cause].alternatives;
	char *how;

	other += !strcmp(other->name, findings->allocator);
	if (!other->name)
		return;
	how = !findings->has_calls ? xstrdup("link it in") :
	      other->library	   ? concat("LD_PRELOAD=", other->library, NULL) :
				     xstrdup("the C library's own");
	push_row(&findings->advice, .allocator = other->name, .cause = cause,
		 .text = xasprintf("Try %s (%s): %s.", other->name, how, other->reason),
		 .gain = { loss_to(findings, cause).low / 2, findings->lost.mid,
			   findings->lost.high },
		 .extra_bytes = NONE);
	free(how);
}

static void advise_change(struct findings *findings, const struct cause_finding *cause)
{
	const struct site *site = cause->sites.rows;
	char *place = code_place(&site->code);

	if (site->code.function) {
		char *named = xasprintf("%.*s (%s)", MAX_NAME_BYTES, site->code.function, place);

		free(place);
		place = named;
	}
	push_row(&findings->advice, .cause = cause->id,
		 .text = xasprintf("%s %s: %s.", cures[cause->id].before_site, place,
				   cures[cause->id].after_site),
		 .gain = scale_range(cause->lost, site->share), .extra_bytes = NONE);
	free(place);
}

void find_advice(struct findings *findings)
{
	double least = fmax(MIN_ADVISED_GAIN, MIN_ADVISED_SHARE * findings->lost.mid);
	struct advice settings = { 0 };

	if (findings->verdict != VERDICT_SLOWED || !findings->causes.nr)
		return;
	advise_settings(findings, &settings);
	if (settings.gain.mid >= MIN_LEADING_SHARE * findings->lost.mid)
		*add_row(&findings->advice) = settings;
	advise_allocator(findings);
	for_each_row(cause, &findings->causes)
		if (cause->sites.nr && (cause == findings->causes.rows || cause->lost.mid >= least))
			advise_change(findings, cause);
	if (settings.text && settings.gain.mid < MIN_LEADING_SHARE * findings->lost.mid)
		*add_row(&findings->advice) = settings;
}

void advice_free(struct findings *findings)
{
	for_each_row(advice, &findings->advice) {
		free(advice->text);
		free(advice->line);
		for_each_row(setting, &advice->env)
			free(setting->value);
		free(advice->env.rows);
	}
	free(findings->advice.rows);
	findings->advice.any = (struct table){ 0 };
}

// SPDX-License-Identifier: GPL-2.0
/*
 * Finds out how many page faults fall on the heap, and whose blocks take them.
 *
 * Allocations are sampled by the byte. For each, getrusage() gives the faults
 * inside the call, and mincore() after the call and before the free gives the
 * pages that the program touched in between. A page belongs to the block that
 * holds its first byte.
 */
#include <errno.h>
#include <sys/resource.h>

#include "agent/probe.h"
#include "x86/pace.h"

/* mincore() reads about this many pages in the time of one system call. */
#define PAGES_PER_PROBE_WORK 128
/* At the lowest rate of probes, that is all of a thread's contexts ten times a second. */
#define FLUSHED_PER_PROBE 16
/* A thread that does little, and never exits, would not get round its cache. */
#define FULL_FLUSHES 64
#define OWNS_FIRST_PAGE_BYTES 16384
/* Nothing larger can be allocated, and the countdown must not wrap. */
#define MAX_PROBED_SIZE (1L << MEMPERF_ADDRESS_BITS)

static bool may_probe(void)
{
	return READ_ONCE(segment->image.can_probe);
}

/* The recorder must know that this process's probes are incomplete. */
static long stop_if_refused(long result)
{
	if (result == -EPERM || result == -ENOSYS)
		WRITE_ONCE(segment->image.can_probe, false);
	return result;
}

/* Negative if it cannot be told. */
static long thread_faults(struct thread *thread)
{
	return stop_if_refused(checked_syscall(SYS_getrusage, RUSAGE_THREAD, &thread->usage)) ?:
		       thread->usage.ru_minflt;
}

struct probe probe_before_call(struct thread *thread, size_t size)
{
	struct slot *slot = own_slot;
	int64_t countdown, period, nr_periods;

	if (size > MAX_PROBED_SIZE)
		return (struct probe){ 0 };
	countdown = READ_ONCE(slot->probe_countdown) - (int64_t)size;
	period = READ_ONCE(slot->probe_period);
	if (likely(countdown >= 0) || period <= 0) {
		slot->probe_countdown = countdown;
		return (struct probe){ 0 };
	}

	/* The last period is stretched or shrunk by up to half, so as not to beat with a loop. */
	nr_periods = 1 + -countdown / period;
	slot->probe_countdown = countdown + nr_periods * period - period / 2 +
				(int64_t)(next_random(&thread->random) * 0x1p-32 * (double)period);
	contexts_flush(thread, thread->next_flushed < FULL_FLUSHES * CONTEXT_CACHE_SIZE ?
				       CONTEXT_CACHE_SIZE :
				       FLUSHED_PER_PROBE);
	if (!READ_ONCE(may_lack_ticks)) {
		slot->probes.pace += measure_pace();
		slot->probes.nr_paces++;
	}
	if (!may_probe())
		return (struct probe){ 0 };
	slot->probe_work++;
	return (struct probe){
		.weight = (double)(nr_periods * period) / (double)size,
		.faults = thread_faults(thread),
	};
}

void probe_after_call(struct thread *thread, struct probe *probe)
{
	long faults = probe->weight && probe->faults >= 0 ? thread_faults(thread) : -1;

	probe->faults = faults < probe->faults || faults < 0 ? 0 : faults - probe->faults;
}

static uintptr_t page_ceil(uintptr_t address)
{
	return (address + PAGE_BYTES - 1) / PAGE_BYTES;
}

/* Of a block this large, the start may be all that is touched. */
static uintptr_t first_page(const struct object *object)
{
	return object->size >= OWNS_FIRST_PAGE_BYTES ? object->start / PAGE_BYTES :
						       page_ceil(object->start);
}

static size_t nr_pages(const struct object *object)
{
	return page_ceil(object->start + object->size) - first_page(object);
}

static size_t nr_windows(const struct object *object)
{
	return (nr_pages(object) - 1) / PROBE_WINDOW_PAGES + 1;
}

/* Of equal size, as one stands for all. */
static size_t window_pages(const struct object *object)
{
	return nr_pages(object) ? (nr_pages(object) - 1) / nr_windows(object) + 1 : 0;
}

/* How many of the block's pages in one window are not resident; -1 if that cannot be told. */
static long count_absent(struct thread *thread, const struct object *object, size_t window)
{
	size_t skipped = window * window_pages(object);
	uintptr_t start = (first_page(object) + skipped) * PAGE_BYTES;
	long nr_absent = 0;
	size_t nr;

	if (nr_pages(object) <= skipped)
		return 0;
	nr = nr_pages(object) - skipped;
	if (nr > window_pages(object))
		nr = window_pages(object);
	if (stop_if_refused(
		    checked_syscall(SYS_mincore, start, nr * PAGE_BYTES, thread->residency)))
		return -1;
	for (size_t page = 0; page < nr; page++)
		nr_absent += !(thread->residency[page] & 1);
	own_slot->probe_work += nr / PAGES_PER_PROBE_WORK;
	return nr_absent;
}

/* A probe that stands for many allocations may have met the only one that faulted. */
static void note_variance(struct slot *slot, double weight, double pages)
{
	/* A block longer than the period is always probed, whatever its weight. */
	if (weight > 2)
		slot->probes.variance += weight * (weight - 1) * pages * pages;
}

/* Threads may race here: the sums only rank call sites. */
static void blame_context(const struct object *object, double pages)
{
	totals_of(segment, object->context)->refaulted_pages += pages;
}

/* Looks at one window of a large block and leaves a note for its free. */
static long probe_large(struct thread *thread, double weight, const struct object *object)
{
	struct probe_note *note = map_note(object->start);
	size_t window = next_random(&thread->random) % nr_windows(object);
	long nr_absent;

	if (!note || window > UINT16_MAX)
		return 0;
	nr_absent = count_absent(thread, object, window);
	if (nr_absent <= 0)
		return 0;
	*note = (struct probe_note){ (float)(weight * (double)nr_windows(object)), window,
				     nr_absent };
	own_slot->probes.pending_pages += note->weight * (double)nr_absent;
	return nr_absent;
}

void probe_allocated(struct thread *thread, const struct probe *probe, const struct object *object,
		     bool reused)
{
	struct slot *slot = own_slot;
	double pages = probe->weight * (double)probe->faults;
	bool absent;

	slot->probes.inside_faults += pages;
	note_variance(slot, probe->weight, (double)probe->faults);
	if (object->size > PAGE_BYTES) {
		absent = probe_large(thread, probe->weight, object) > 0;
	} else {
		/* Nobody allocates a small block to leave it untouched. */
		absent = count_absent(thread, object, 0) > 0;
		slot->probes.touched_pages += absent * probe->weight;
		note_variance(slot, probe->weight, absent);
		pages += absent * probe->weight;
	}
	/* A small block at a new address is most likely the heap growing. */
	if (reused || object->size >= OWNS_FIRST_PAGE_BYTES)
		blame_context(object, pages);
	if ((absent || probe->faults) && READ_ONCE(slot->wants_probe_stack))
		stack_sample(slot, object->context << 16, true);
}

void probe_freeing(struct thread *thread, const struct object *object)
{
	const struct probe_note *note = &object->note;
	long nr_absent = may_probe() ? count_absent(thread, object, note->window) : -1;

	if (nr_absent >= 0 && nr_absent < note->nr_absent) {
		double pages = note->weight * (double)(note->nr_absent - nr_absent);

		own_slot->probes.touched_pages += pages;
		note_variance(own_slot, note->weight / (double)nr_windows(object),
			      (double)((note->nr_absent - nr_absent) * nr_windows(object)));
		blame_context(object, pages);
	}
	own_slot->probes.pending_pages -= note->weight * (double)note->nr_absent;
}

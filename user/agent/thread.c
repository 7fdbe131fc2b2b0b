// SPDX-License-Identifier: GPL-2.0
/* Gives a thread its slot at its first call, and notes how it ends. */
#include <errno.h>
#include <sys/resource.h>
#include <time.h>

#include "agent/next.h"
#include "agent/probe.h"

static struct thread detached;
__tls struct thread *self = &detached;
__tls struct slot *own_slot;
uint32_t call_phase;

static __tls uint32_t owner;
static __tls bool attaching, refused;

static struct thread *threads[NR_SLOTS]; /* mapped on first use, then kept for the slot */
static pthread_key_t exit_key;
static int nr_live, nr_joining;
static long initial_peak_kib;

/* From the thread's clock id: a sandbox may forbid gettid(). */
static uint32_t thread_id(void)
{
	clockid_t clock = 0;

	pthread_getcpuclockid(pthread_self(), &clock);
	return ~clock >> 3;
}

static uint64_t timeval_ns(struct timeval time)
{
	return time.tv_sec * NSEC_PER_SEC + time.tv_usec * NSEC_PER_USEC;
}

/* What the recorder could not learn once the thread has gone. */
void thread_publish(struct thread *thread)
{
	struct slot *slot = own_slot;
	const struct rusage *usage = &thread->usage;
	struct timespec now = { 0 };

	contexts_flush(thread, CONTEXT_CACHE_SIZE);
	/* Reading the clock brings the kernel's account of this thread up to date. */
	if (may_probe() && !checked_syscall(SYS_clock_gettime, CLOCK_THREAD_CPUTIME_ID, &now) &&
	    !checked_syscall(SYS_getrusage, RUSAGE_THREAD, usage)) {
		slot->usage.cpu_ns = now.tv_sec * NSEC_PER_SEC + now.tv_nsec;
		slot->usage.system_ns = timeval_ns(usage->ru_stime);
		slot->usage.faults = usage->ru_minflt;
		/* The peak survives exec(), so it is this program's only once it has risen. */
		if (usage->ru_maxrss > initial_peak_kib)
			segment->peak_resident_bytes = usage->ru_maxrss * 1024;
	}
}

static void count_live(int change)
{
	int nr = __atomic_add_fetch(&nr_live, change, __ATOMIC_SEQ_CST);
	int published;

	/* Whoever stores last has seen the final count. */
	do {
		published = nr;
		__atomic_store_n(&call_phase, nr > 1 ? CALL_PARALLEL : 0, __ATOMIC_SEQ_CST);
		nr = __atomic_load_n(&nr_live, __ATOMIC_SEQ_CST);
	} while (nr != published);
}

/* Later destructors still allocate: the slot stays in use until the thread is gone. */
static void thread_exit(void *unused)
{
	struct slot *slot = self->slot;

	(void)unused;
	if (!slot)
		return;
	slot->joined = READ_ONCE(nr_joining) > 0;
	thread_publish(self);
	if (try_cmpxchg(&segment->slot_use[slot - segment->slots], SLOT_LIVE, SLOT_EXITED))
		count_live(-1);
}

void threads_init(void)
{
	struct rusage usage;

	/* One of the first keys, whose values glibc stores without allocating. */
	pthread_key_create(&exit_key, thread_exit);
	if (may_probe() && !getrusage(RUSAGE_SELF, &usage))
		initial_peak_kib = usage.ru_maxrss;
}

/* In a forked child. */
void threads_reset(void)
{
	nr_live = 0;
	nr_joining = 0;
	initial_peak_kib = 0;
}

static int claim_slot(void)
{
	for (uint32_t index = 0; index < NR_SLOTS; index++) {
		uint32_t nr;

		if (READ_ONCE(segment->slot_use[index]) != SLOT_FREE ||
		    !try_cmpxchg(&segment->slot_use[index], SLOT_FREE, SLOT_CLAIMED))
			continue;
		do
			nr = READ_ONCE(segment->nr_slots);
		while (nr <= index && !try_cmpxchg(&segment->nr_slots, nr, index + 1));
		return (int)index;
	}
	return -1;
}

static struct thread *start_thread(void)
{
	int index = claim_slot();
	struct thread *thread;
	struct slot *slot;

	if (index >= 0 && !threads[index])
		threads[index] = (sandboxed ? map_private : map_wiped_on_fork)(sizeof(*thread));
	if (index < 0 || !threads[index]) {
		__atomic_add_fetch(&segment->nr_unseen_threads, 1, __ATOMIC_RELAXED);
		refused = true;
		return NULL;
	}

	thread = threads[index];
	slot = &segment->slots[index];
	/* Only a fork brings a thread here twice, and after a raw clone() libc has the old id. */
	slot->tid = owner ? segment->pid : thread_id();
	if (!owner)
		owner = slot->tid;
	thread->owner = owner;
	thread->random = slot->tid;
	contexts_start_thread(thread);
	own_slot = thread->slot = slot;
	slot->wants_probe_stack = true;
	slot->probe_period = INITIAL_PROBE_PERIOD;
	slot->probe_countdown = next_random(&thread->random) % INITIAL_PROBE_PERIOD;
	pthread_setspecific(exit_key, thread);
	count_live(1);
	store_release(&segment->slot_use[index], SLOT_LIVE);
	self = thread;
	return thread;
}

/* NULL if this thread's calls cannot be recorded. */
struct thread *thread_attach(void)
{
	struct thread *thread = NULL;
	int saved_errno = errno;

	if (attaching || refused)
		return NULL;
	WRITE_ONCE(attaching, true);
	/* After fork(), another thread may be given the state that this one had. */
	self = &detached;
	if (process_attach())
		thread = start_thread();
	WRITE_ONCE(attaching, false);
	errno = saved_errno;
	return thread;
}

void thread_after_fork(void)
{
	/* In a sandbox, the kernel was not asked to wipe the thread's state. */
	if (sandboxed || !self->slot)
		thread_attach();
}

/* Tells a thread that is told to stop from one that ends when its work does. */
__exported int pthread_join(pthread_t thread, void **result)
{
	int err;

	next_resolve();
	__atomic_add_fetch(&nr_joining, 1, __ATOMIC_RELAXED);
	err = next_libc.pthread_join(thread, result);
	__atomic_sub_fetch(&nr_joining, 1, __ATOMIC_RELAXED);
	return err;
}

// SPDX-License-Identifier: GPL-2.0
#include <linux/log2.h>
#include <linux/rbtree.h>
#include <linux/sizes.h>
#include <asm/local.h>

#include "queue.h"
#include "stats.h"

/* With the tables, this keeps a session under 16 MiB on up to 256 CPUs. */
#define QUEUE_BYTES SZ_4M
#define MIN_RING_SIZE 256U
/* About 8 ms of back-to-back faults, which is more than a worker waits for a CPU. */
#define MAX_RING_SIZE 8192U
#define KICKS_PER_LAP 4
/* Entries that the consumer takes before it hands their room back. */
#define MAX_RUN 64

/* Ticks are shorter than any fault, and wrap after four minutes. */
#define TICK_SHIFT 6

struct memperf_entry {
	struct memperf_sample sample;
	u32 tick;
	u32 ready; /* the entry's position + 1, once it is filled */
};

struct memperf_ring {
	local_t head; /* the next position to reserve */
	struct memperf_entry *entries;

	/* The consumer's. */
	unsigned long tail ____cacheline_aligned;
	unsigned long end; /* of this round */
	struct rb_node by_age;
	u32 oldest_tick;
};

static size_t entries_bytes(const struct memperf_queue *queue)
{
	return sizeof(*queue->entries) * queue->ring_size * num_possible_cpus();
}

static void kick_consumer(struct irq_work *kick)
{
	queue_work(memperf_workqueue, container_of(kick, struct memperf_queue, kick)->consumer);
}

/* Destroy the queue even if this fails. */
int memperf_queue_init(struct memperf_queue *queue, struct work_struct *consumer)
{
	u32 share = QUEUE_BYTES / sizeof(*queue->entries) / num_possible_cpus();
	size_t first = 0;
	int cpu;

	queue->consumer = consumer;
	init_irq_work(&queue->kick, kick_consumer);
	queue->ring_size = rounddown_pow_of_two(clamp(share, MIN_RING_SIZE, MAX_RING_SIZE));
	queue->entries = memperf_alloc(entries_bytes(queue));
	queue->rings = alloc_percpu_gfp(struct memperf_ring, GFP_KERNEL_ACCOUNT);
	if (!queue->entries || !queue->rings)
		return -ENOMEM;
	for_each_possible_cpu(cpu) {
		per_cpu_ptr(queue->rings, cpu)->entries = queue->entries + first;
		first += queue->ring_size;
	}
	return 0;
}

/* No producer may be left. The consumer's work may stay queued. May be called again. */
void memperf_queue_destroy(struct memperf_queue *queue)
{
	irq_work_sync(&queue->kick);
	free_percpu(queue->rings);
	memperf_free(queue->entries, entries_bytes(queue));
	queue->rings = NULL;
	queue->entries = NULL;
}

/* Any context with interrupts off, NMI included. Return false if the ring is full. */
bool memperf_queue_push(struct memperf_queue *queue, const struct memperf_sample *sample,
			u64 now_ns)
{
	struct memperf_ring *ring = this_cpu_ptr(queue->rings);
	struct memperf_entry *entry;
	long head;

	do {
		head = local_read(&ring->head);
		/* Pairs with the release in consume_until(): the entry has been read. */
		if (head - (long)smp_load_acquire(&ring->tail) >= (long)queue->ring_size)
			return false;
	} while (local_cmpxchg(&ring->head, head, head + 1) != head);

	entry = &ring->entries[head & (queue->ring_size - 1)];
	entry->sample = *sample;
	entry->tick = now_ns >> TICK_SHIFT;
	/* Pairs with the acquire in peek(). */
	smp_store_release(&entry->ready, (u32)head + 1);

	if (!((head + 1) & (queue->ring_size / KICKS_PER_LAP - 1)))
		irq_work_queue(&queue->kick);
	return true;
}

static const struct memperf_entry *peek(const struct memperf_queue *queue,
					const struct memperf_ring *ring, unsigned long position)
{
	struct memperf_entry *entry = &ring->entries[position & (queue->ring_size - 1)];

	if ((long)(position - ring->end) >= 0)
		return NULL;
	/* Its producer has interrupts off and a few stores to go. */
	smp_cond_load_acquire(&entry->ready, VAL == (u32)position + 1);
	return entry;
}

static bool tick_before(u32 a, u32 b)
{
	return (s32)(a - b) < 0;
}

static struct memperf_ring *ring_of(const struct rb_node *node)
{
	return rb_entry_safe(node, struct memperf_ring, by_age);
}

static bool is_older(struct rb_node *a, const struct rb_node *b)
{
	return tick_before(ring_of(a)->oldest_tick, ring_of(b)->oldest_tick);
}

static void line_up(const struct memperf_queue *queue, struct memperf_ring *ring,
		    struct rb_root_cached *waiting)
{
	const struct memperf_entry *entry = peek(queue, ring, ring->tail);

	if (!entry)
		return;
	ring->oldest_tick = entry->tick;
	rb_add_cached(&ring->by_age, waiting, is_older);
}

/* Take at least one entry, and stop before the first that is younger than @rival's oldest. */
static void consume_until(const struct memperf_queue *queue, struct memperf_ring *ring,
			  const struct memperf_ring *rival, struct memperf_attribution *attribution)
{
	unsigned long tail = ring->tail;
	const struct memperf_entry *entry = peek(queue, ring, tail);

	do {
		const struct memperf_entry *later =
			peek(queue, ring, tail + MEMPERF_PREFETCH_AHEAD);

		if (later)
			memperf_attribution_prefetch(attribution, &later->sample);
		memperf_attribution_add(attribution, &entry->sample);
		entry = peek(queue, ring, ++tail);
	} while (entry && tail % MAX_RUN &&
		 !(rival && tick_before(rival->oldest_tick, entry->tick)));
	/* Pairs with the acquire in memperf_queue_push(). */
	smp_store_release(&ring->tail, tail);
}

/*
 * Add every sample that was pushed before the call to @attribution. Which fault
 * on a page is the first depends on their order, so the rings are merged by time.
 */
void memperf_queue_consume(struct memperf_queue *queue, struct memperf_attribution *attribution)
{
	struct rb_root_cached waiting = RB_ROOT_CACHED;
	struct memperf_ring *ring;
	int cpu;

	if (!queue->rings)
		return;
	for_each_possible_cpu(cpu) {
		ring = per_cpu_ptr(queue->rings, cpu);
		ring->end = local_read(&ring->head);
		line_up(queue, ring, &waiting);
	}
	while ((ring = ring_of(rb_first_cached(&waiting)))) {
		rb_erase_cached(&ring->by_age, &waiting);
		consume_until(queue, ring, ring_of(rb_first_cached(&waiting)), attribution);
		line_up(queue, ring, &waiting);
		cond_resched();
	}
}

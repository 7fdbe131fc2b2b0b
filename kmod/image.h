/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The address spaces that a session watches.
 *
 * Perf hands the session's fault counter down to every new task and takes it
 * away at a privileged exec, and a new address space faults before it does
 * anything else. So the fault handler adds images, and no other hook is needed.
 */
#ifndef MEMPERF_IMAGE_H
#define MEMPERF_IMAGE_H

#include <linux/list.h>
#include <linux/spinlock.h>

#include "attribution.h"

struct memperf_image {
	struct hlist_node hash;
	struct mm_struct *mm; /* held, so that its address is not reused */
	struct memperf_image_info info;
	struct list_head list; /* free, live, or with the reaper */
};

struct memperf_images {
	struct memperf_image_pool *pool;
	raw_spinlock_t lock; /* all changes; never taken in an interrupt */
	struct list_head free;
	struct list_head live;
	u32 last_id;
};

int memperf_images_init(struct memperf_images *images);
void memperf_images_destroy(struct memperf_images *images);
struct memperf_image *memperf_images_find(struct memperf_images *images,
					  const struct mm_struct *mm);
struct memperf_image *memperf_images_add(struct memperf_images *images, struct mm_struct *mm,
					 pid_t pid);
void memperf_images_take_dead(struct memperf_images *images, struct list_head *dead);
void memperf_images_recycle(struct memperf_images *images, struct list_head *dead);

/* A hint, for any context. */
static inline bool memperf_images_full(const struct memperf_images *images)
{
	return list_empty(&images->free);
}

#endif

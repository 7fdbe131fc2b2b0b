// SPDX-License-Identifier: GPL-2.0
#include <linux/hash.h>
#include <linux/rculist.h>
#include <linux/sched/mm.h>

#include "image.h"
#include "stats.h"

/* Those alive at once, and those that died since the last reaping. */
#define MAX_IMAGES 4096
#define HASH_ORDER 11

struct memperf_image_pool {
	struct hlist_head buckets[1 << HASH_ORDER];
	struct memperf_image images[MAX_IMAGES];
};

static struct hlist_head *bucket(struct memperf_images *images, const struct mm_struct *mm)
{
	return &images->pool->buckets[hash_ptr(mm, HASH_ORDER)];
}

/* Destroy @images even if this fails. */
int memperf_images_init(struct memperf_images *images)
{
	raw_spin_lock_init(&images->lock);
	INIT_LIST_HEAD(&images->free);
	INIT_LIST_HEAD(&images->live);
	images->pool = memperf_alloc(sizeof(*images->pool));
	if (!images->pool)
		return -ENOMEM;
	for (int i = 0; i < MAX_IMAGES; i++)
		list_add_tail(&images->pool->images[i].list, &images->free);
	return 0;
}

/* No handler may be left. May be called again. */
void memperf_images_destroy(struct memperf_images *images)
{
	struct memperf_image *image;

	if (!images->pool)
		return;
	list_for_each_entry(image, &images->live, list)
		mmdrop(image->mm);
	memperf_free(images->pool, sizeof(*images->pool));
	images->pool = NULL;
}

/* Any context that holds off RCU, NMI included. */
struct memperf_image *memperf_images_find(struct memperf_images *images, const struct mm_struct *mm)
{
	struct memperf_image *image;

	hlist_for_each_entry_rcu(image, bucket(images, mm), hash, rcu_read_lock_any_held())
		if (image->mm == mm)
			return image;
	return NULL;
}

/* Task context. Return the image of @mm, which another thread may have added, or NULL if full. */
struct memperf_image *memperf_images_add(struct memperf_images *images, struct mm_struct *mm,
					 pid_t pid)
{
	struct memperf_image *image;

	raw_spin_lock(&images->lock);
	image = memperf_images_find(images, mm);
	if (!image && !list_empty(&images->free)) {
		image = list_first_entry(&images->free, struct memperf_image, list);
		list_move(&image->list, &images->live);
		mmgrab(mm);
		image->mm = mm;
		image->info = (struct memperf_image_info){ .id = { ++images->last_id, pid } };
		hlist_add_head_rcu(&image->hash, bucket(images, mm));
	}
	raw_spin_unlock(&images->lock);
	return image;
}

/* Move the images that no task uses to @dead. They get no more samples, but some may be queued. */
void memperf_images_take_dead(struct memperf_images *images, struct list_head *dead)
{
	struct memperf_image *image, *next;

	raw_spin_lock(&images->lock);
	list_for_each_entry_safe(image, next, &images->live, list) {
		if (atomic_read(&image->mm->mm_users))
			continue;
		hlist_del_rcu(&image->hash);
		list_move(&image->list, dead);
		image->info.dead = true;
	}
	raw_spin_unlock(&images->lock);
}

/* Nothing may point to the @dead images any more. */
void memperf_images_recycle(struct memperf_images *images, struct list_head *dead)
{
	struct memperf_image *image;

	/* A handler may be passing through one of them on its way to another. */
	synchronize_rcu();
	list_for_each_entry(image, dead, list)
		mmdrop(image->mm);
	raw_spin_lock(&images->lock);
	list_splice_init(dead, &images->free);
	raw_spin_unlock(&images->lock);
}

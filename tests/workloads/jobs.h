/* SPDX-License-Identifier: GPL-2.0 */
/* Pieces of work that several workloads arrange in different ways among their threads. */
#ifndef JOBS_H
#define JOBS_H

#include "workload.h"

/* Far more than the 7 of a size in glibc's thread cache, yet inside the L2 cache. */
#define REQUEST_FIELDS 400
/* Together they pass glibc's trim threshold, which is twice the largest block it has unmapped. */
#define TILE_PLANES 4
#define PLANE_BYTES MIB

/* One thread's share of the work, and its result. */
struct job {
	long count;
	uint64_t sum;
};

struct field {
	struct field *next;
	uint64_t key;
	char value[];
};

static inline struct field *parse_request(uint64_t seed)
{
	struct field *head = NULL;

	for (int i = 0; i < REQUEST_FIELDS; i++) {
		size_t length = 8 + next_random(&seed) % 200;
		struct field *field = checked(malloc(sizeof(*field) + length));

		field->key = seed;
		field->value[0] = (char)length;
		field->next = head;
		head = field;
	}
	return head;
}

/* Slow calls under glibc: builds a list of small objects, works on each and frees it. */
static inline uint64_t handle_request(uint64_t sum, long steps_per_field)
{
	struct field *field = parse_request(sum);

	while (field) {
		struct field *next = field->next;

		sum = digest(sum + field->key + (uint8_t)field->value[0], steps_per_field);
		free(field);
		field = next;
	}
	return sum;
}

/* Re-faults under glibc: fills a few large blocks, works, and frees them all. */
static inline uint64_t render_tile(uint64_t sum, long steps)
{
	uint8_t *planes[TILE_PLANES];

	for (int i = 0; i < TILE_PLANES; i++) {
		planes[i] = checked(malloc(PLANE_BYTES));
		memset(planes[i], (int)(sum >> i), PLANE_BYTES);
		publish(planes[i]);
	}
	sum = digest(sum, steps);
	for (int i = 0; i < TILE_PLANES; i++) {
		sum += planes[i][sum % PLANE_BYTES];
		free(planes[i]);
	}
	return sum;
}

/* Cheap under any allocator: one small object, which the thread cache takes straight back. */
static inline uint64_t log_event(uint64_t sum, long steps)
{
	uint64_t *event = checked(malloc(6 * sizeof(*event)));

	*event = digest(sum, steps);
	publish(event);
	sum = *event;
	free(event);
	return sum;
}

#endif

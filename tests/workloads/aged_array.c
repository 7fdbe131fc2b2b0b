// SPDX-License-Identifier: GPL-2.0
/*
 * Moves particles that were allocated in an aged heap, through an array of pointers
 * in the order of allocation.
 *
 * To blame: cache_locality, of the particles from main(). Their misses overlap, unlike
 * a list's, but only particles in address order are prefetched.
 */
#include "aging.h"

#define PARTICLES 200000
#define AXES 2

struct particle {
	uint64_t position[AXES];
	uint64_t velocity[AXES];
	uint64_t charge;
};

static struct particle *particles[PARTICLES];

static uint64_t advance(uint64_t sum)
{
	for (int i = 0; i < PARTICLES; i++) {
		struct particle *particle = particles[i];

		for (int axis = 0; axis < AXES; axis++)
			particle->position[axis] += particle->velocity[axis];
		sum = digest(sum + particle->position[0] * particle->charge, 2);
	}
	return sum;
}

int main(int argc, char **argv)
{
	long ticks = scaled(argc, argv, 220);
	void **survivors = age_heap(PARTICLES, sizeof(struct particle));
	uint64_t sum = 1;

	for (int i = 0; i < PARTICLES; i++) {
		particles[i] = checked(malloc(sizeof(*particles[i])));
		*particles[i] =
			(struct particle){ .velocity = { next_random(&sum), 1 }, .charge = i };
	}
	while (ticks--)
		sum = advance(sum);
	publish(survivors);
	return print_checksum(sum);
}

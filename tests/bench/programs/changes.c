// SPDX-License-Identifier: GPL-2.0
/*
 * changes REQUESTS BYTES [remove | COUNT SIZE]: serves requests, each with a buffer of
 * BYTES. The rest changes new_buffer() as `memperf whatif` would be asked to.
 */
#include "../../workloads/workload.h"

#define IN_FLIGHT 32
#define WORK_STEPS 100000000

static struct {
	void *kept[IN_FLIGHT];
	long nr_added;
	size_t added_bytes;
} change;

static __attribute__((noinline)) void *new_buffer(int slot, size_t bytes)
{
	for (long i = 0; i < change.nr_added; i++) {
		void *added = checked(malloc(change.added_bytes));

		publish(memset(added, 1, change.added_bytes));
		free(added);
	}
	return change.kept[slot] ?: checked(malloc(bytes));
}

int main(int argc, char **argv)
{
	long requests = argc > 2 ? strtol(argv[1], NULL, 10) : 0;
	size_t bytes = argc > 2 ? strtoul(argv[2], NULL, 10) : 0;
	int batch = bytes > MIB ? 1 : IN_FLIGHT;
	static void *buffers[IN_FLIGHT];
	uint64_t sum = 1;

	if (!requests || !bytes)
		errx(2, "usage: changes REQUESTS BYTES [remove | COUNT SIZE]");
	for (int slot = 0; argc == 4 && slot < batch; slot++)
		change.kept[slot] = checked(malloc(bytes));
	if (argc == 5) {
		change.nr_added = strtol(argv[3], NULL, 10);
		change.added_bytes = strtoul(argv[4], NULL, 10);
	}
	for (long done = 0; done < requests; done += batch) {
		for (int slot = 0; slot < batch; slot++) {
			buffers[slot] = new_buffer(slot, bytes);
			sum = digest(sum, WORK_STEPS / requests);
			publish(memset(buffers[slot], (int)sum, bytes));
		}
		for (int slot = 0; slot < batch; slot++)
			if (buffers[slot] != change.kept[slot])
				free(buffers[slot]);
	}
	return print_checksum(sum);
}

// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <pthread.h>
#include <sys/uio.h>

#include "kernel/survive.h"
#include "record/task/remote_heap.h"

/* The contexts are in the segment, which is at hand. No process has this address. */
#define CONTEXTS_ADDRESS (1ULL << 63)

static bool may_read;

static bool try_reading(void)
{
	return !process_vm_readv(getpid(), NULL, 0, NULL, 0, 0);
}

static void check_reading(void)
{
	may_read = survives(try_reading);
}

bool read_process(pid_t pid, void *to, uint64_t from, size_t size)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, check_reading);
	if (!may_read) {
		errno = EPERM;
		return false;
	}
	return process_vm_readv(pid, &(struct iovec){ to, size }, 1,
				&(struct iovec){ (void *)from, size }, 1, 0) == (ssize_t)size;
}

static bool read_map(void *target, void *to, __u64 from, size_t size)
{
	const struct remote_heap *heap = target;
	uint64_t offset = from - CONTEXTS_ADDRESS;

	if (offset > sizeof(heap->segment->contexts) - size)
		return read_process(heap->pid, to, from, size);
	memcpy(to, (char *)heap->segment->contexts + offset, size);
	return true;
}

struct memperf_map map_of(struct remote_heap *heap)
{
	return (struct memperf_map){
		read_map, heap, { heap->directory, CONTEXTS_ADDRESS }, &heap->memo
	};
}

// SPDX-License-Identifier: GPL-2.0
/* crowd THREADS PAIRS: the threads share that many small allocations and frees between them. */
#include "../../workloads/workload.h"

#define MAX_THREADS 1000

static void *churn(void *nr_pairs)
{
	for (long i = 0; i < *(long *)nr_pairs; i++) {
		void *block = checked(malloc(64));

		publish(block);
		free(block);
	}
	return NULL;
}

int main(int argc, char **argv)
{
	long nr = argc == 3 ? strtol(argv[1], NULL, 10) : 0, each;
	pthread_t threads[MAX_THREADS];

	if (nr < 1 || nr > MAX_THREADS)
		errx(2, "usage: crowd THREADS PAIRS");
	each = strtol(argv[2], NULL, 10) / nr;
	for (long i = 0; i < nr; i++)
		threads[i] = start_thread(churn, &each);
	for (long i = 0; i < nr; i++)
		pthread_join(threads[i], NULL);
	return 0;
}

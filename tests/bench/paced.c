// SPDX-License-Identifier: GPL-2.0
/*
 * paced FILE COMMAND...: runs the command, and writes to FILE its peak resident bytes and the mean
 * pace of the CPUs that it ran on. A neighbour on the same core can halve that for seconds at a
 * time, which would swamp any difference between allocators.
 */
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/compiler.h"
#include "x86/pace.h"

#define PERIOD_NS (4 * NSEC_PER_MSEC)

static struct sampler {
	pthread_t thread;
	double sum, nr;
} samplers[CPU_SETSIZE];
static int has_ended;

static void *sample(void *arg)
{
	struct sampler *sampler = arg;
	struct timespec period = timespec_of(PERIOD_NS);

	while (!nanosleep(&period, NULL) && !READ_ONCE(has_ended)) {
		measure_pace();
		sampler->sum += measure_pace();
		sampler->nr++;
	}
	return NULL;
}

int main(int argc, char **argv)
{
	double sum = 0, nr = 0;
	struct rusage usage;
	cpu_set_t cpus, one;
	FILE *out;
	int status;
	pid_t child = argc > 2 ? fork() : -1;

	if (!child) {
		execvp(argv[2], argv + 2);
		_exit(127);
	}
	sched_getaffinity(0, sizeof(cpus), &cpus);
	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
		if (!CPU_ISSET(cpu, &cpus))
			continue;
		CPU_ZERO(&one);
		CPU_SET(cpu, &one);
		pthread_create(&samplers[cpu].thread, NULL, sample, &samplers[cpu]);
		pthread_setaffinity_np(samplers[cpu].thread, sizeof(one), &one);
	}
	if (child < 0 || wait4(child, &status, 0, &usage) < 0 || !(out = fopen(argv[1], "w")))
		return 125;
	WRITE_ONCE(has_ended, 1);
	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
		sum += READ_ONCE(samplers[cpu].sum);
		nr += READ_ONCE(samplers[cpu].nr);
	}
	fprintf(out, "%ld %g\n", usage.ru_maxrss * 1024, nr ? sum / nr : measure_pace());
	fclose(out);
	return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

// SPDX-License-Identifier: GPL-2.0
/*
 * Three logs that realloc() makes longer by exactly one record at a time.
 *
 * To blame: slow calls in append(). glibc finds that a mapped block has room, or
 * moves its pages. The others look the block up each time, and copy it often.
 */
#include "workload.h"

#define LOGS 3
#define STEPS_PER_RECORD 12

struct record {
	uint32_t time;
	uint32_t source;
	uint32_t value;
};

static __attribute__((noinline)) struct record *append(struct record *log, long length,
						       uint64_t value)
{
	log = checked(realloc(log, (size_t)(length + 1) * sizeof(*log)));
	log[length] = (struct record){ (uint32_t)length, value % LOGS, (uint32_t)value };
	return log;
}

int main(int argc, char **argv)
{
	long length = scaled(argc, argv, 3000000);
	struct record *logs[LOGS] = { 0 };
	uint64_t sum = 1;

	for (long i = 0; i < length; i++) {
		for (int log = 0; log < LOGS; log++) {
			sum = digest(sum, STEPS_PER_RECORD);
			logs[log] = append(logs[log], i, sum);
		}
	}
	for (int log = 0; log < LOGS; log++) {
		sum += logs[log][length / 2].value;
		free(logs[log]);
	}
	return print_checksum(sum);
}

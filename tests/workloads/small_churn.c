// SPDX-License-Identifier: GPL-2.0
/*
 * A server that parses each request into hundreds of small objects.
 *
 * To blame: slow_calls in parse_request() and handle_request(). A request holds
 * more objects than glibc's thread cache, so most calls go to the arena's bins.
 */
#include "jobs.h"

#define STEPS_PER_FIELD 10

int main(int argc, char **argv)
{
	long requests = scaled(argc, argv, 24000);
	uint64_t sum = 1;

	while (requests--)
		sum = handle_request(sum, STEPS_PER_FIELD);
	return print_checksum(sum);
}

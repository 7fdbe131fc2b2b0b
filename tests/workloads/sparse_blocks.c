// SPDX-License-Identifier: GPL-2.0
/*
 * Formats short replies, each in a buffer sized for the worst case of 40 MiB.
 *
 * To blame: syscalls in format_reply(). glibc maps and unmaps every buffer,
 * though only its first page is ever touched.
 */
#include "workload.h"

#define WORST_CASE_BYTES (40 * MIB)
#define STEPS_PER_REPLY 8000

static uint64_t format_reply(uint64_t sum)
{
	char *reply = checked(malloc(WORST_CASE_BYTES));

	sum = digest(sum, STEPS_PER_REPLY);
	sum += (uint64_t)snprintf(reply, WORST_CASE_BYTES, "200 OK %" PRIu64, sum);
	publish(reply);
	free(reply);
	return sum;
}

int main(int argc, char **argv)
{
	long replies = scaled(argc, argv, 18000);
	uint64_t sum = 1;

	while (replies--)
		sum = format_reply(sum);
	return print_checksum(sum);
}

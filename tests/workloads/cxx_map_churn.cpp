// SPDX-License-Identifier: GPL-2.0
/*
 * Fills an ordered map in order of key, scans it, erases most of it at random, and again.
 *
 * The searches miss the cache under every allocator, although they end among nodes that were
 * allocated together. Only the scans can gain from a better layout.
 */
#include <map>
#include <string>

#include "workload.h"

constexpr long KEYS_PER_ROUND = 100000;
constexpr int SCANS = 6;

int main(int argc, char **argv)
{
	long rounds = scaled(argc, argv, 4);
	std::map<long, std::string> names;
	uint64_t seed = 1, sum = 0;

	for (long first = 0; first < rounds * KEYS_PER_ROUND; first += KEYS_PER_ROUND) {
		for (long key = first; key < first + KEYS_PER_ROUND; key++)
			names[key] = std::string(20 + next_random(&seed) % 40, 'x');
		for (int scan = 0; scan < SCANS; scan++)
			for (const auto &[key, name] : names)
				sum += key + name[0];
		for (long i = 0; i < 2 * KEYS_PER_ROUND; i++)
			names.erase(first + next_random(&seed) % KEYS_PER_ROUND);
	}
	return print_checksum(sum);
}

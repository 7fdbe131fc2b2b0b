// SPDX-License-Identifier: GPL-2.0
/*
 * Keeps a std::map of orders, cancels most in random order, takes as many new ones
 * with rising numbers, and then totals the book again and again.
 *
 * To blame: cache_locality, of the nodes from take_orders(). A free list gives
 * neighbours in the tree the scattered places of the cancelled orders.
 */
#include <map>
#include <numeric>
#include <utility>
#include <vector>

#include "workload.h"

static constexpr uint32_t ORDERS = 80000;
static constexpr uint32_t CANCELLED = ORDERS - ORDERS / 16;

using Book = std::map<uint64_t, uint64_t>;

static void take_orders(Book &book, uint64_t first, uint32_t count)
{
	for (uint64_t number = first; number < first + count; number++)
		book.emplace_hint(book.end(), number, digest(number, 2));
}

static void cancel_orders(Book &book, std::vector<uint32_t> &numbers)
{
	uint64_t seed = 1;

	for (uint32_t i = 0; i < CANCELLED; i++) {
		std::swap(numbers[i], numbers[i + next_random(&seed) % (ORDERS - i)]);
		book.erase(numbers[i]);
	}
}

int main(int argc, char **argv)
{
	long totals = scaled(argc, argv, 140);
	std::vector<uint32_t> numbers(ORDERS);
	uint64_t sum = 1;
	Book book;

	std::iota(numbers.begin(), numbers.end(), 0);
	take_orders(book, 0, ORDERS);
	cancel_orders(book, numbers);
	take_orders(book, ORDERS, CANCELLED);
	while (totals--)
		for (const auto &[number, cents] : book)
			sum = digest(sum + cents, 12);
	return print_checksum(sum);
}

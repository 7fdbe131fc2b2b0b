// SPDX-License-Identifier: GPL-2.0
/*
 * Every target reads text, in which changing bytes seldom makes a number much larger, and
 * seldom adds a line that parses. So those two mutations are added to libFuzzer's own.
 */
#include <ctype.h>
#include <string.h>

#include "fuzz.h"

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t max_size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned int seed);

/* Puts @text, which may be part of the input before @to, in the place of @from up to @to. */
static size_t splice_text(uint8_t *data, size_t size, size_t max_size, size_t from, size_t to,
			  const void *text, size_t length)
{
	if (size - (to - from) + length > max_size)
		return size;
	memmove(data + from + length, data + to, size - to);
	memmove(data + from, text, length);
	return size - (to - from) + length;
}

/* Zero, or a power of two, or near one. */
static size_t replace_number(uint8_t *data, size_t size, size_t max_size, unsigned int *seed)
{
	unsigned long long number = (1ULL << rand_r(seed) % 64) + rand_r(seed) % 3 - 1;
	size_t from = rand_r(seed) % size, to;
	char text[24];

	while (from < size && !isdigit(data[from]))
		from++;
	for (to = from; to < size && isdigit(data[to]);)
		to++;
	while (from && isdigit(data[from - 1]))
		from--;
	snprintf(text, sizeof(text), "%llu", rand_r(seed) % 4 ? number : 0);
	return splice_text(data, size, max_size, from, to, text, strlen(text));
}

static size_t repeat_line(uint8_t *data, size_t size, size_t max_size, unsigned int *seed)
{
	size_t from = rand_r(seed) % size, to = from;

	while (from && data[from - 1] != '\n')
		from--;
	while (to < size && data[to++] != '\n')
		;
	return splice_text(data, size, max_size, to, to, data + from, to - from);
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned int seed)
{
	int choice = rand_r(&seed) % 8;

	if (!size || choice < 4)
		return LLVMFuzzerMutate(data, size, max_size);
	return (choice < 7 ? replace_number : repeat_line)(data, size, max_size, &seed);
}

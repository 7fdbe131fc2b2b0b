// SPDX-License-Identifier: GPL-2.0
/*
 * Indexes short documents with the standard containers, copying strings freely.
 *
 * To blame: slow_calls, through new and delete, in index_document(). Each
 * document's strings and nodes overflow glibc's thread cache.
 */
#include <list>
#include <string>
#include <unordered_map>
#include <vector>

#include "workload.h"

static constexpr int WORDS_PER_DOCUMENT = 200;
static constexpr int VOCABULARY = 64;

static uint64_t index_document(const std::vector<std::string> &words, uint64_t seed)
{
	std::unordered_map<uint32_t, std::list<std::string>> phrases;
	uint64_t sum = seed;

	for (int i = 0; i < WORDS_PER_DOCUMENT; i++) {
		uint32_t first = next_random(&seed) % VOCABULARY;
		uint32_t second = next_random(&seed) % VOCABULARY;

		phrases[first].push_back(words[first] + " " + words[second]);
	}
	for (const auto &[word, uses] : phrases)
		for (const auto &phrase : uses)
			sum += digest(word + phrase.size(), 4);
	return sum;
}

int main(int argc, char **argv)
{
	long documents = scaled(argc, argv, 16000);
	std::vector<std::string> words;
	uint64_t sum = 1;

	words.reserve(VOCABULARY);
	for (int i = 0; i < VOCABULARY; i++)
		words.emplace_back(16 + i, static_cast<char>('a' + i % 26));
	while (documents--)
		sum = index_document(words, sum);
	return print_checksum(sum);
}

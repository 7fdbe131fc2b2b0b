// SPDX-License-Identifier: GPL-2.0
/* Input for the compiler: a little code that instantiates many templates. */
#include <algorithm>
#include <map>
#include <string>
#include <vector>

std::vector<std::string> scarce_items(const std::vector<std::string> &stock, int limit)
{
	std::map<std::string, int> counts;
	std::vector<std::string> scarce;

	for (const auto &item : stock)
		counts[item]++;
	for (const auto &[item, count] : counts)
		if (count < limit)
			scarce.push_back(item);
	std::stable_sort(scarce.begin(), scarce.end(),
			 [](const auto &a, const auto &b) { return a.size() < b.size(); });
	return scarce;
}

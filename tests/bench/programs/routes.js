// SPDX-License-Identifier: GPL-2.0
// Builds a road map, sends it through JSON, and finds the towns that each of a few can reach.
var TOWNS = 12000, seed = 1, towns = {}, reached = 0;

function random(limit) {
	seed = seed * 16807 % 2147483647;
	return seed % limit;
}

function road() {
	return { to: "town" + random(TOWNS), length: random(90) };
}

function search(start) {
	var seen = {}, queue = [{ name: start, length: 0 }];

	function follow(next) {
		if (!seen[next.to])
			queue.push(seen[next.to] = { name: next.to, length: queue[i].length + next.length });
	}

	for (var i = 0; i < queue.length; i++)
		towns[queue[i].name].roads.forEach(follow);
	return queue.length;
}

for (var n = 0; n < TOWNS; n++)
	towns["town" + n] = { roads: [road(), road(), road()] };
towns = JSON.parse(JSON.stringify(towns));
for (n = 0; n < 14; n++)
	reached += search("town" + n);
print(reached + " reached");

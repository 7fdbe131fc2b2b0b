# SPDX-License-Identifier: GPL-2.0
# Loads orders, and reports each city's sales and favourite tags.
require "json"

orders = File.foreach(ARGV[0]).map { |line| JSON.parse(line) }
orders.group_by { |order| order["customer"]["city"] }.sort.each do |city, group|
  items = group.flat_map { |order| order["items"] }
  tags = items.flat_map { |item| item["tags"] }.tally.max_by(3) { |tag, count| [count, tag] }
  puts JSON.generate(city: city, cents: items.sum { |item| item["cents"] }, tags: tags)
end

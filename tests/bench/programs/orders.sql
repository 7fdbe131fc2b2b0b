-- SPDX-License-Identifier: GPL-2.0
-- Fills, indexes and groups a table in memory.
CREATE TABLE orders (id INTEGER PRIMARY KEY, customer TEXT, cents INTEGER);
INSERT INTO orders
SELECT value, printf('customer-%06d', value * 7919 % 50021), value * 31 % 9973
FROM generate_series(1, 230000);
CREATE INDEX by_customer ON orders (customer);
SELECT count(*), sum(length(amounts))
FROM (SELECT upper(customer), group_concat(cents) AS amounts FROM orders GROUP BY customer);

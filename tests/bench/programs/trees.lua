-- SPDX-License-Identifier: GPL-2.0
-- Builds and walks short-lived trees. Lua takes every table from realloc().

local function build(depth)
  if depth == 0 then
    return {}
  end
  return { build(depth - 1), build(depth - 1) }
end

local function count(tree)
  if not tree[1] then
    return 1
  end
  return 1 + count(tree[1]) + count(tree[2])
end

local nodes = 0
for _ = 1, 3200 do
  nodes = nodes + count(build(9))
end
print(nodes)

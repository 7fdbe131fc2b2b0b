-- SPDX-License-Identifier: GPL-2.0
-- Keeps a world of entities, replaces some at random each tick, and sweeps over them all.

local ENTITIES = 20000
local REPLACED_PER_TICK = 4000
local TICKS = 24

local function spawn(id)
  return { name = "entity-" .. id, position = { id % 100, id % 37 }, health = id % 11 }
end

math.randomseed(1)
local world, total = {}, 0
for id = 1, ENTITIES do
  world[id] = spawn(id)
end
for tick = 1, TICKS do
  for n = 1, REPLACED_PER_TICK do
    world[math.random(ENTITIES)] = spawn(tick * ENTITIES + n)
  end
  for _, entity in ipairs(world) do
    total = total + entity.position[1] + entity.health + #entity.name
  end
end
print(total)

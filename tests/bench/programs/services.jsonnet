// SPDX-License-Identifier: GPL-2.0
// The configuration of many services, each derived from one template.
local service = {
  local this = self,
  replicas: 1,
  labels: { app: this.name, tier: if this.replicas > 2 then 'large' else 'small' },
  ports: [{ name: 'port-%d' % port, port: 8000 + port } for port in std.range(1, this.replicas)],
};

function(count) {
  ['service-' + n]: service { name: 'service-' + n, replicas+: n % 4, labels+: { shard: n % 7 } }
  for n in std.range(1, count)
}

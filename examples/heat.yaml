# A housing estate's heat meters. Try it with:
#
#   weir apply -f examples/heat.yaml
#   mosquitto_pub -u estate -P "$(weir token estate)" -q 1 -t estate/heat/flat1 \
#       -m '{"ts": "2026-01-05 08:00:00", "flowTemp": 61.5, "energy": 1042.7, "mode": "eco"}'
#   weir sql "SELECT ts, device, flow_temp, energy, mode FROM heat"
kind: party
name: estate
topics: [estate/#]
---
kind: stream
name: heat
owner: estate
topic: estate/heat/{device}
time: {from: ts, zone: Europe/London}
every: 10s
fields:
  flow_temp: {type: float, from: flowTemp, unit: degC, min: 0, max: 120}
  energy: {type: float, unit: kWh, kind: counter, min: 0}
  mode: {type: text, values: [eco, comfort]}
  window: {type: bool, optional: true}

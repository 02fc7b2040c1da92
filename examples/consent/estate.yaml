kind: party
name: estate
topics: [estate/#]
---
kind: party
name: university
---
kind: purpose
name: research
owner: estate
text: The university studies how homes are heated, to advise on insulation.
mandatory: [energy]
optional: [flow_temp]
---
kind: stream
name: heat
owner: estate
topic: estate/heat/{device}
personal: true
fields:
  flow_temp: {type: float, unit: degC}
  energy: {type: float, unit: kWh, kind: counter}
  window_open: {type: bool, optional: true}  # in no purpose, and so never shared

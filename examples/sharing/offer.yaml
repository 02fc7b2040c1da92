# The estate's stream. Because it has an offer, other parties can find it and propose terms.
kind: stream
name: heat
topic: estate/heat/{device}
every: 10s
fields:
  flow_temp: {type: float, unit: degC, min: 0, max: 120}
  energy: {type: float, unit: kWh, kind: counter, min: 0}
  mode: {type: text, values: [eco, comfort]}
offer:
  description: Heat meters in a block of flats
  tags: [energy, housing]
  price: {amount: 0.02, currency: EUR, per: message}

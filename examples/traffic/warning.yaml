# A forecast of each road's speed, and a rule that warns when that is congested.
kind: model
name: speed_soon
method: regression
input: roads
field: speed
query: SELECT ts, device, speed FROM roads
ahead: 15m
lags: 4
step: 5m
time_of_day: true
every: 1d
---
kind: rule
name: congestion_soon
input: speed_soon
when: forecast < 0.7 * centre('usual_speed', 'largest')
fields:
  speed: value
  forecast: forecast

# Refrigerated trucks, and what the hub works out once for everyone who watches them.
kind: stream
name: trucks
topic: trucks/{device}
every: 1m
fields:
  temp: {unit: degC, min: -40, max: 60}
  lat: {min: -90, max: 90}
  lon: {min: -180, max: 180}
---
kind: process
name: shelf
input: trucks
builtin: shelf_life
with: {q0: 100, ql: 80, k_ref: 2, t_ref: 4, ea: 80000}   # ten days at 4 °C
---
kind: process
name: travelled
input: trucks
builtin: distance
---
kind: process
name: smooth
input: trucks
builtin: moving_average
with: {field: temp, window: 5m}

# A door that is opened for a few minutes is no excursion.
kind: rule
name: excursion
input: smooth
when: average > 8
for: 15m
clear: average < 7
fields: {temp: average}
---
kind: rule
name: silence
input: trucks
when: silent(10m)

kind: party
name: haulier
topics: [containers/#]
---
kind: watch
name: sensors
metric: publishers
topic: containers/50/+
---
kind: rule
name: too_few
input: sensors
when: complete and high < 3

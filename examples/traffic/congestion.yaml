# Congestion is too rare to form a cluster of its own, so there is no boundary to use. The largest
# cluster is each road's free flow, and a speed far below that is congestion.
kind: model
name: usual_speed
method: kmeans
query: SELECT device, speed FROM roads
clusters: 2
per: device
every: 1d
seed: 1
---
kind: rule
name: congestion
input: roads
when: speed < 0.7 * centre('usual_speed', 'largest')
each: true
fields:
  speed: speed
  usual: centre('usual_speed', 'largest')

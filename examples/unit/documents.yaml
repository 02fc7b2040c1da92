kind: party
name: estate
topics: [estate/#]
---
kind: stream
name: rooms
owner: estate
topic: estate/rooms/+
fields:
  temp: {type: float, unit: degC}
  humidity: {type: float, min: 1, max: 100}
---
# Run by dew_point.py, which is an MQTT client.
kind: process
name: dew_points
owner: estate
input: rooms
function: dew_point
deadline: 10s
---
# Run by comfort.py, under `weir unit`.
kind: process
name: comfort
owner: estate
input: rooms
function: comfort
deadline: 10s

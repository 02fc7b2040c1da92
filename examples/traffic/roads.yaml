# Speed detectors, each of which reports about every five minutes.
kind: stream
name: roads
topic: roads/{device}
fields:
  speed: {type: float, min: 0}

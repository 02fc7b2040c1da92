# Zigbee2MQTT, with its default base topic. Try it with:
#
#   weir apply -f examples/zigbee2mqtt.yaml
#   weir sql "SELECT device, avg(temperature) FROM zigbee2mqtt GROUP BY device"
kind: stream
name: zigbee2mqtt
topic: zigbee2mqtt/#  # a friendly name may hold slashes
time: last_seen       # sent if Zigbee2MQTT's advanced.last_seen is set; else arrival
infer: true
invalid: blank
fields:
  temperature: {unit: degC, optional: true}
  humidity: {unit: "%", min: 0, max: 100, optional: true}
  pressure: {unit: hPa, optional: true}
  battery: {unit: "%", min: 0, max: 100, optional: true}
  power: {unit: W, optional: true}
  energy: {unit: kWh, kind: counter, optional: true}
  linkquality: {optional: true}
---
kind: stream
name: zigbee2mqtt_availability
topic: zigbee2mqtt/{device}/availability
fields:
  online: {type: bool, from: [state, value]}  # older versions send the bare word
---
# Requests to a device are not its readings. Their content is in _extra.
kind: stream
name: zigbee2mqtt_set
topic: zigbee2mqtt/{device}/set/#
keep: 7d
fields:
  value: {type: text, optional: true}
---
kind: stream
name: zigbee2mqtt_get
topic: zigbee2mqtt/{device}/get/#
keep: 7d
fields:
  value: {type: text, optional: true}
---
# Keeps the bridge's own messages apart from the sensors'. What has no field is in _extra.
kind: stream
name: zigbee2mqtt_bridge
topic: zigbee2mqtt/bridge/#
invalid: blank
fields:
  level: {type: text, optional: true}
  message: {type: text, optional: true}
  state: {type: text, from: [state, value], optional: true}

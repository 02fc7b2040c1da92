# Uplinks of The Things Stack, bridged from its MQTT server. Try it with:
#
#   weir apply -f examples/things-stack.yaml
#   weir sql "SELECT ts, device, rssi, COLUMNS('decoded_payload') FROM things_stack"
#
# What the payload formatter decodes is inferred. For a shorter name, declare a field, such as
#   temperature: {from: uplink_message.decoded_payload.temperature, unit: degC}
kind: stream
name: things_stack
topic: v3/+/devices/{device}/up
time: received_at
infer: true
fields:
  f_port: {type: int, from: uplink_message.f_port, optional: true}
  f_cnt: {type: int, from: uplink_message.f_cnt, optional: true}
  frm_payload: {type: text, from: uplink_message.frm_payload, optional: true}
  # As the first gateway heard it.
  gateway: {type: text, from: uplink_message.rx_metadata.0.gateway_ids.gateway_id, optional: true}
  rssi: {from: uplink_message.rx_metadata.0.rssi, unit: dBm, optional: true}
  snr: {from: uplink_message.rx_metadata.0.snr, unit: dB, optional: true}

# ESPHome, which sends each value alone on <node>/<component>/<name>/state. Try it with:
#
#   weir apply -f examples/esphome.yaml
#   weir sql "FROM esphome"
#
# Each name becomes a column, and each message a reading that fills one. ON and OFF are text,
# unless the name is declared as a bool, like `motion` here.
kind: stream
name: esphome
topic: "{device}/+/{field}/state"
infer: true
fields:
  motion: {type: bool, optional: true}

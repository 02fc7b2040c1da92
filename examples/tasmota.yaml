# Tasmota, with its default full topic. Set the zone below to the devices' own, then:
#
#   weir apply -f examples/tasmota.yaml
#   weir sql "SELECT ts, device, temperature, power FROM tasmota"
kind: stream
name: tasmota
topic: tele/{device}/SENSOR
# Tasmota's Time names no zone. With no `from`, a clock still at 1970 gives way to the arrival.
time: {zone: Europe/Berlin}
infer: true
fields:
  temperature:
    from: [BME280.Temperature, BMP280.Temperature, SHT3X.Temperature, SI7021.Temperature,
           AM2301.Temperature, DHT11.Temperature, DS18B20.Temperature]
    unit: degC
    optional: true
  humidity:
    from: [BME280.Humidity, SHT3X.Humidity, SI7021.Humidity, AM2301.Humidity, DHT11.Humidity]
    unit: "%"
    optional: true
  pressure: {from: [BME280.Pressure, BMP280.Pressure], unit: hPa, optional: true}
  # A device that is set to other units is rejected, not misread.
  temperature_unit: {from: TempUnit, values: [C], optional: true}
  pressure_unit: {from: PressureUnit, values: [hPa], optional: true}
  # A meter of several channels sends arrays: these are the first, and the others are inferred.
  power: {from: [ENERGY.Power, ENERGY.Power.0], unit: W, optional: true}
  current: {from: [ENERGY.Current, ENERGY.Current.0], unit: A, optional: true}
  voltage: {from: [ENERGY.Voltage, ENERGY.Voltage.0], unit: V, optional: true}
  energy: {from: [ENERGY.Total, ENERGY.Total.0], unit: kWh, kind: counter, optional: true}
---
kind: stream
name: tasmota_power
topic: stat/{device}/POWER
fields:
  is_on: {type: bool, from: value}
---
kind: stream
name: tasmota_availability
topic: tele/{device}/LWT
fields:
  online: {type: bool, from: value}

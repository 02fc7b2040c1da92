# The estate's answer: two flats, two fields, only while the heating is on, for a little more.
kind: contract
name: heat_study
stream: heat
consumer: university
devices: [flat1, flat2]
fields: [flow_temp, energy]
where: flow_temp > 20
purpose: research
price: {amount: 0.015, currency: EUR, per: message}
quality: {conformity: 98, window: 2s}  # so short that the example need not wait

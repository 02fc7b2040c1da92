# What the university asks for: every flat and every field, at half the price.
kind: contract
name: heat_study
stream: heat
consumer: university
purpose: research
price: {amount: 0.01, currency: EUR, per: message}
quality: {conformity: 98, window: 2s}

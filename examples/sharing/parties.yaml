kind: party
name: estate
topics: [estate/#]
---
kind: party
name: university

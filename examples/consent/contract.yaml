kind: contract
name: heat_study
stream: heat
consumer: university
purpose: research

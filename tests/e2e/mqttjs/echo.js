// Sends standard input through a broker with MQTT.js, and prints what comes back.
// Usage: node echo.js URL TOPIC QOS OPTIONS_AS_JSON
const fs = require("node:fs");
const mqtt = require("mqtt");

async function main(url, topic, qos, options) {
  const client = await mqtt.connectAsync(url, { ...JSON.parse(options), reconnectPeriod: 0 });
  const arrival = new Promise((resolve) => client.on("message", (_, __, packet) => resolve(packet)));
  await client.subscribeAsync(topic, { qos: Number(qos) });
  await client.publishAsync(topic, fs.readFileSync(0), { qos: Number(qos) });
  const packet = await arrival;
  process.stdout.write(`${packet.qos} ${packet.payload}`);
  await client.endAsync();
}

main(...process.argv.slice(2));

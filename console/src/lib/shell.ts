/** Command lines for the user to paste. They take the token from the variable TOKEN, which keeps it
 * out of the shell's history. */

export type Ports = Partial<Record<"mqtt" | "mqtts" | "ws" | "wss", number>>;

const CURL = `curl -H "Authorization: Bearer $TOKEN"`;
const READING = `'{"temp": 21.5}'`;

/** Any text as one word of a shell. */
export function word(text: string): string {
  return /^[\w./:-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;
}

/** A topic that the filter matches. */
export function topicWithin(filter: string): string {
  return filter.replaceAll("+", "rooms").replace(/#$/, "kitchen");
}

/** Where this page came from, with a slash at the end. */
export function hubUrl(): string {
  return new URL(".", location.href).href;
}

/** The start of a line for one of Mosquitto's clients. Absent if the hub has no port for them. */
export function mosquittoClient(
  client: "pub" | "sub",
  host: string,
  ports: Ports,
  user: string,
): string | undefined {
  // Whoever reached this page without TLS may well have no certificate to trust.
  const isPlain = !ports.mqtts || (ports.mqtt && location.protocol !== "https:");
  const port = isPlain ? ports.mqtt : ports.mqtts;
  if (!port) return undefined;
  const address = `-h ${word(host.replace(/^\[|\]$/g, ""))} -p ${port}${isPlain ? "" : " --capath /etc/ssl/certs"}`;
  return `mosquitto_${client} ${address} -u ${word(user)} -P "$TOKEN" -q 1`;
}

/** It publishes a reading. */
export function mosquittoLine(
  host: string,
  ports: Ports,
  user: string,
  topic: string,
): string | undefined {
  const client = mosquittoClient("pub", host, ports, user);
  return client && `${client} -t ${word(topic)} -m ${READING}`;
}

export function curlLine(stream: string): string {
  const url = `${hubUrl()}v1/streams/${stream}/readings?device=kitchen`;
  return `${CURL} -d ${READING} ${word(url)}`;
}

export function queryLine(sql: string): string {
  return `${CURL} -G --data-urlencode ${word(`q=${sql}`)} ${word(`${hubUrl()}v1/sql`)}`;
}

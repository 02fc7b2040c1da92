/** Command lines for the user to paste. They take the token from the variable TOKEN. */

export type Ports = Partial<Record<"mqtt" | "mqtts" | "ws" | "wss", number>>;

const READING = `'{"temp": 21.5}'`;

/** Any text as one word of a shell. */
export function word(text: string): string {
  return /^[\w./:-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;
}

/** A topic that the filter matches. */
export function topicWithin(filter: string): string {
  return filter.replaceAll("+", "rooms").replace(/#$/, "kitchen");
}

/** Absent if the hub has no port for it. */
export function mosquittoLine(
  host: string,
  ports: Ports,
  user: string,
  topic: string,
): string | undefined {
  const port = ports.mqtt ?? ports.mqtts;
  if (port === undefined) return undefined;
  const address = `-h ${word(host.replace(/^\[|\]$/g, ""))} -p ${port}${ports.mqtt ? "" : " --capath /etc/ssl/certs"}`;
  return `mosquitto_pub ${address} -u ${word(user)} -P "$TOKEN" -q 1 -t ${word(topic)} -m ${READING}`;
}

/** `base` is the hub's URL, with its last slash. */
export function curlLine(base: string, stream: string): string {
  const url = `${base}v1/streams/${stream}/readings?device=kitchen`;
  return `curl -H "Authorization: Bearer $TOKEN" -d ${READING} ${word(url)}`;
}

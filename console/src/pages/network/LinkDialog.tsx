import type { JSX } from "preact";

import { DocumentDialog, type Prompt } from "../../ui/DocumentDialog";
import type { Link } from "./model";

/** The hub keeps a secret that a change leaves out. */
function promptsFor(secrets: string[]): Record<string, Prompt> {
  const kept = "Leave it empty to keep the one stored. Give it again for another address";
  return {
    url: {
      label: "Address",
      placeholder: "mqtts://office.example.org",
      hint: "Another Weir, or any MQTT broker. mqtts:// uses TLS.",
    },
    username: { label: "User name", hint: "On a Weir, a party there." },
    password: {
      secret: true,
      hint: secrets.includes("password")
        ? `${kept} or user name.`
        : "On a Weir, that party’s token. It is never shown again.",
    },
    out: { label: "Topics to send", hint: "One filter on each line.", lines: 2 },
    in: { label: "Topics to take", hint: "One filter on each line.", lines: 2 },
    prefix: { label: "Prefix there", hint: "Stands before each filter.", more: true },
    local_prefix: { label: "Prefix here", more: true },
    personal: { label: "Let the topics of personal streams cross", more: true },
    tls_ca: { label: "Authorities to trust", hint: "As PEM text.", lines: 3, more: true },
    tls_cert: { label: "Client certificate", hint: "As PEM text.", lines: 3, more: true },
    tls_key: {
      label: "Client certificate’s key",
      hint: secrets.includes("tls_key") ? `${kept}.` : "As PEM text, with no passphrase.",
      lines: 3,
      more: true,
    },
    keep_alive: { placeholder: "20s", more: true },
    version: { label: "MQTT version", choices: ["5", "3.1.1"], more: true },
    try_private: {
      label: "Tell an MQTT 3.1.1 broker that this is a bridge",
      choices: [
        ["true", "Yes"],
        ["false", "No"],
      ],
      more: true,
    },
  };
}

interface Props {
  link?: Link;
  onSaved: (name: string) => void;
  onClose: () => void;
}

export function LinkDialog({ link, ...rest }: Props): JSX.Element {
  const prompts = promptsFor(link?.status.secrets ?? []);
  return <DocumentDialog {...rest} kinds="links" noun="link" document={link} prompts={prompts} />;
}

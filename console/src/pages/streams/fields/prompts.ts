/** How the settings are asked for, of a new stream and of one that exists. */

export const PROMPTS = {
  topic: {
    label: "Topic",
    placeholder: "site/{device}/state",
    hint: "The MQTT topics that it takes, with +, # and {device}. Without one, it takes only what is posted or imported.",
  },
  every: {
    label: "Expected every",
    placeholder: "10s",
    hint: "How often each device is meant to report.",
  },
  personal: {
    label: "Personal",
    hint: "Its readings are about people, and are shared only with their consent.",
  },
};

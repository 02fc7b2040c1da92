import type { JSX } from "preact";

import { DocumentDialog, type Prompt } from "../../ui/DocumentDialog";
import type { Watch } from "./model";
import { METRICS } from "./wording";

const PROMPTS: Record<string, Prompt> = {
  metric: { label: "Figure", choices: [...METRICS] },
  topic: { label: "Topic filter", placeholder: "containers/+/temp" },
  value: {
    placeholder: "temp - setpoint",
    hint: "For a sum, lowest or highest: what to take from each device’s latest reading.",
  },
  where: { label: "Only where", placeholder: "confidence >= 0.75" },
  imprecision: {
    placeholder: "0",
    hint: "How far the true value may be from the middle of the band. More means less traffic.",
  },
  window: { hint: "What a rate is taken over, or how old a reading may be: 1s to 1h.", more: true },
  contract: { hint: "Watches this contract’s feed. It then needs no topic filter.", more: true },
};

interface Props {
  watch?: Watch;
  onSaved: (name: string) => void;
  onClose: () => void;
}

export function WatchDialog({ watch, ...rest }: Props): JSX.Element {
  return (
    <DocumentDialog {...rest} kinds="watches" noun="watch" document={watch} prompts={PROMPTS} />
  );
}

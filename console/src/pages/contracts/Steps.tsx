/** The steps that a side can take, each of which asks first. */
import type { ComponentChildren, JSX } from "preact";
import { useState } from "preact/hooks";

import { ApiError, get, path, post, remove } from "../../lib/api";
import { useCaller } from "../../lib/caller";
import type { Contract } from "../../lib/contracts";
import { go } from "../../lib/route";
import { download } from "../../lib/save";
import { ActionButton, ConfirmButton } from "../../ui/actions";
import { TextField } from "../../ui/fields";
import { Icon } from "../../ui/Icon";
import { isInForce, overtakenText, roleIn } from "./standing";

export interface StepProps {
  /** As the user sees it: an answer is to this revision, and to no later one. */
  contract: Contract;
  onDone: () => void;
}

export async function takeStep(
  { contract: { name, status }, onDone }: StepProps,
  step: string,
  reason?: string,
): Promise<void> {
  const revision = step === "accept" || step === "reject" ? status.revision : undefined;
  try {
    await post(path`contracts/${name}/${step}`, { revision, reason });
  } catch (error) {
    if (revision === undefined || !(error instanceof ApiError) || error.status !== 409) throw error;
    const latest = await get<Contract>(path`contracts/${name}`);
    throw latest.status.revision === revision ? error : new Error(overtakenText(latest));
  } finally {
    onDone();
  }
}

interface ReasonedProps extends StepProps {
  step: string;
  verb: string;
  question: string;
  danger?: boolean;
  children: ComponentChildren;
}

export function ReasonedStep(props: ReasonedProps): JSX.Element {
  const { step, verb, question, danger, children } = props;
  const [reason, setReason] = useState("");
  const task = (): Promise<void> => takeStep(props, step, reason.trim() || undefined);
  return (
    <ConfirmButton verb={verb} question={question} danger={danger} task={task}>
      <p>{children}</p>
      <TextField
        label="Reason"
        hint="Optional. Both sides see it."
        value={reason}
        onChange={setReason}
      />
    </ConfirmButton>
  );
}

function DeleteButton({ contract: { name, status } }: StepProps): JSX.Element {
  const task = (): Promise<void> => remove(path`contracts/${name}`).then(() => go(["contracts"]));
  return (
    <ConfirmButton verb="Delete" question={`Delete ${name}?`} task={task}>
      <p>
        {status.agreed_revision === undefined
          ? "The proposal and its revisions go, for both sides."
          : "You will no longer see its terms, quality and statements. They go for good once both sides have deleted it, or at once if admin deletes one between two others."}
      </p>
    </ConfirmButton>
  );
}

export function ContractSteps(props: StepProps): JSX.Element {
  const { name, status } = props.contract;
  const { side } = roleIn(props.contract, useCaller());
  const isRunning = isInForce(status);
  const hasSuspended = status.suspended_by?.includes(side);
  const saveOdcs = (): Promise<void> =>
    download(`${name}.odcs.yaml`, "GET", path`contracts/${name}/odcs`);
  return (
    <>
      <span title="The terms in the Open Data Contract Standard, which data catalogues read">
        <ActionButton task={saveOdcs}>
          <Icon name="download" />
          Terms as ODCS
        </ActionButton>
      </span>
      {isRunning && hasSuspended && (
        <ReasonedStep
          {...props}
          step="resume"
          verb="Resume"
          question={`Resume ${name}?`}
          danger={false}
        >
          Unless the other side has suspended it too, the consumer can read again, also what came
          meanwhile.
        </ReasonedStep>
      )}
      {isRunning && !hasSuspended && (
        <ReasonedStep
          {...props}
          step="suspend"
          verb="Suspend"
          question={`Suspend ${name}?`}
          danger={false}
        >
          The consumer can read nothing until you resume it.
        </ReasonedStep>
      )}
      {isRunning && (
        <ReasonedStep {...props} step="terminate" verb="Terminate" question={`Terminate ${name}?`}>
          It ends now, for good, and the consumer loses its tables and feed. Both sides keep its
          quality and statements.
        </ReasonedStep>
      )}
      {(status.state === "ended" || status.state === "rejected") && <DeleteButton {...props} />}
    </>
  );
}

import type { ComponentChildren, JSX } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";

import { Icon } from "./Icon";

type Taker = (files: [File, ...File[]]) => void;

function offer(files: FileList | null | undefined, take: Taker): void {
  const [first, ...others] = files ?? [];
  if (first) take([first, ...others]);
}

/** Takes files that are dropped anywhere in the window. Gives whether some are held over it. */
export function useDrop(onFiles: Taker): boolean {
  const [isOver, setOver] = useState(false);
  const latest = useRef(onFiles);
  latest.current = onFiles;
  useEffect(() => {
    const controller = new AbortController();
    const follow = (event: DragEvent): void => {
      if (!event.dataTransfer?.types.includes("Files")) return;
      event.preventDefault();
      setOver(event.type === "dragover");
      if (event.type === "drop") offer(event.dataTransfer.files, latest.current);
    };
    for (const type of ["dragover", "dragleave", "drop"] as const)
      addEventListener(type, follow, { signal: controller.signal });
    return () => controller.abort();
  }, []);
  return isOver;
}

interface Props {
  /** What to drop, or what was chosen. */
  title: string;
  hint?: ComponentChildren;
  multiple?: boolean;
  onFiles: Taker;
}

export function FilePicker({ title, hint, multiple, onFiles }: Props): JSX.Element {
  const isOver = useDrop(onFiles);
  const choose = ({ currentTarget: input }: { currentTarget: HTMLInputElement }): void => {
    offer(input.files, onFiles);
    // So that the same file can be chosen again, once it has been corrected.
    input.value = "";
  };
  return (
    <label class={isOver ? "file-picker over" : "file-picker"}>
      <input type="file" class="aloud" multiple={multiple} onChange={choose} />
      <Icon name="upload" />
      <strong>{title}</strong>
      {hint && <span class="muted">{hint}</span>}
      <span class="button">{multiple ? "Choose files" : "Choose a file"}</span>
    </label>
  );
}

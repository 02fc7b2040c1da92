import { useEffect, useRef, useState } from "preact/hooks";

/** Takes a file that is dropped anywhere in the window. Gives whether one is being held over it. */
export function useDrop(onFile: (file: File) => void): boolean {
  const [isOver, setOver] = useState(false);
  const latest = useRef(onFile);
  latest.current = onFile;
  useEffect(() => {
    const controller = new AbortController();
    const listen = (type: "dragover" | "dragleave" | "drop"): void =>
      addEventListener(
        type,
        (event) => {
          if (!event.dataTransfer?.types.includes("Files")) return;
          event.preventDefault();
          setOver(type === "dragover");
          const file = event.dataTransfer.files[0];
          if (type === "drop" && file) latest.current(file);
        },
        { signal: controller.signal },
      );
    (["dragover", "dragleave", "drop"] as const).forEach(listen);
    return () => controller.abort();
  }, []);
  return isOver;
}

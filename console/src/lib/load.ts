/** The two ways in which a page waits for the hub: to show something, and to do something. */
import { type Inputs, useCallback, useEffect, useMemo, useRef, useState } from "preact/hooks";

import { isPassing } from "./api";

export interface Load<T> {
  data?: T;
  /** With data, if that is from before a passing failure. */
  error?: unknown;
  reload: () => void;
  /** As `reload`, for when the data is known to be out of date: it is not shown meanwhile. */
  discard: () => void;
}

export interface LoadOptions {
  /** Loads again so many milliseconds after each load, while the page can be seen. */
  every?: number;
  /** Old data stays until the data for new inputs has come. */
  keep?: boolean;
}

/** A load that took long is repeated less often, so that an open page cannot keep a hub busy. */
const REST_FACTOR = 4;

async function pause(milliseconds: number, signal: AbortSignal): Promise<void> {
  await new Promise((done) => setTimeout(done, milliseconds));
  while (document.hidden && !signal.aborted)
    await new Promise((done) =>
      document.addEventListener("visibilitychange", done, { once: true }),
    );
}

export function useLoad<T>(
  load: (signal: AbortSignal) => Promise<T>,
  inputs: Inputs,
  { every, keep }: LoadOptions = {},
): Load<T> {
  // eslint-disable-next-line react-hooks/exhaustive-deps -- they are checked at the caller
  const task = useMemo(() => load, inputs);
  const [round, setRound] = useState(0);
  const [state, setState] = useState<{ task?: typeof task; data?: T; error?: unknown }>({});
  const reload = useCallback(() => setRound((last) => last + 1), []);

  useEffect(() => {
    const controller = new AbortController();
    const { signal } = controller;
    const once = async (): Promise<void> => {
      try {
        const data = await task(signal);
        if (!signal.aborted) setState({ task, data });
      } catch (error) {
        // What the hub now refuses must not stay on the screen.
        const kept = (last: typeof state): T | undefined =>
          last.task === task && isPassing(error) ? last.data : undefined;
        if (!signal.aborted) setState((last) => ({ task, error, data: kept(last) }));
      }
    };
    void (async () => {
      while (!signal.aborted) {
        const began = performance.now();
        await once();
        if (every === undefined) return;
        await pause(Math.max(every, REST_FACTOR * (performance.now() - began)), signal);
      }
    })();
    return () => controller.abort();
  }, [task, round, every]);

  const discard = (): void => {
    setState({});
    reload();
  };
  if (state.task === task) return { data: state.data, error: state.error, reload, discard };
  return { data: keep ? state.data : undefined, reload, discard };
}

export interface Action {
  isBusy: boolean;
  error?: unknown;
  /** Does nothing while an earlier task is under way. */
  run: (task: () => Promise<unknown>) => void;
}

export function useAction(): Action {
  const [state, setState] = useState<Omit<Action, "run">>({ isBusy: false });
  const isRunning = useRef(false);
  const run = useCallback((task: () => Promise<unknown>) => {
    if (isRunning.current) return;
    isRunning.current = true;
    setState({ isBusy: true });
    const end = (error?: unknown): void => {
      isRunning.current = false;
      setState({ isBusy: false, error });
    };
    Promise.resolve()
      .then(task)
      .then(() => end(), end);
  }, []);
  return { ...state, run };
}

/** Light or dark: the system's, unless the user has chosen the other. */
import { useEffect, useState } from "preact/hooks";

import { recall, remember } from "./memory";

export type Theme = "light" | "dark";

const CHANGE = "weir-theme";
const systemIsDark = matchMedia("(prefers-color-scheme: dark)");
const system = (): Theme => (systemIsDark.matches ? "dark" : "light");
let chosen = recall("localStorage", "theme") as Theme | undefined;
const current = (): Theme => chosen ?? system();

function apply(): void {
  document.documentElement.dataset.theme = current();
  dispatchEvent(new Event(CHANGE));
}

export function startTheme(): void {
  systemIsDark.addEventListener("change", apply);
  apply();
}

export function chooseTheme(theme: Theme): void {
  chosen = theme === system() ? undefined : theme;
  remember("localStorage", "theme", chosen);
  apply();
}

export function useTheme(): Theme {
  const [theme, setTheme] = useState(current);
  useEffect(() => {
    const follow = (): void => setTheme(current());
    addEventListener(CHANGE, follow);
    return () => removeEventListener(CHANGE, follow);
  }, []);
  return theme;
}

/** What the browser keeps for the console. It may be set to keep nothing, and then throws. */

export type Span = "sessionStorage" | "localStorage";

export function recall(span: Span, key: string): string | undefined {
  try {
    return window[span].getItem(`weir.${key}`) ?? undefined;
  } catch {
    return undefined;
  }
}

/** Without a value, it forgets. */
export function remember(span: Span, key: string, value?: string): void {
  try {
    if (value === undefined) window[span].removeItem(`weir.${key}`);
    else window[span].setItem(`weir.${key}`, value);
  } catch {
    // Then it lasts until the page is loaded again.
  }
}

/** Takes a secret that follows `mark` out of the address bar, and out of the Back button's reach. */
export function takeFromAddress(mark: RegExp): string | undefined {
  const secret = mark.exec(location.hash)?.[1];
  if (secret !== undefined) history.replaceState(null, "", location.pathname);
  return secret;
}

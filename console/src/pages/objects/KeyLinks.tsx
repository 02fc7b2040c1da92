import type { JSX } from "preact";

import { href } from "../../lib/route";
import { type Item, levelsOf } from "./object";

/** The key from `prefix` on. Its last level leads to the object, and each other to its folder. */
export function KeyLinks({ item, prefix = "" }: { item: Item; prefix?: string }): JSX.Element {
  const { bucket, key } = item;
  const levels = levelsOf(key).filter(
    (level) => level.prefix === key || level.prefix.length > prefix.length,
  );
  return (
    <span class="objects-path">
      {levels.map((level) =>
        level.prefix === key ? (
          <a key={key} href={href(["objects", bucket], { key })}>
            {level.text}
          </a>
        ) : (
          <a
            key={level.prefix}
            class="muted"
            href={href(["objects", bucket], { prefix: level.prefix })}
          >
            {level.text}
          </a>
        ),
      )}
    </span>
  );
}

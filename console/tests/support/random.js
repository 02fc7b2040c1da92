/** Whole numbers below a bound, the same for each seed. */
export function seeded(seed) {
  let state = seed;
  return (bound) => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return Math.floor((state / 2 ** 32) * bound);
  };
}

/** Up to `most` of the pieces, in a row. */
export function jumble(random, pieces, most) {
  return Array.from({ length: random(most + 1) }, () => pieces[random(pieces.length)]).join("");
}

/** Choices that the seed decides. */
export function randomOf(seed) {
  let state = Math.imul(seed, 0x9e3779b1) | 1;
  const below = (limit) => {
    state ^= state << 13;
    state ^= state >>> 17;
    state ^= state << 5;
    return (state >>> 1) % limit;
  };
  return { below, pick: (items) => items[below(items.length)] };
}

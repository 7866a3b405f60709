/** JSON parses at any depth, but copying or storing a value some thousands deep overflows the stack. */
export const MAX_DEPTH = 64;

export function isTooDeep(value: unknown, levelsLeft = MAX_DEPTH): boolean {
  if (typeof value !== 'object' || value === null) return false;
  return levelsLeft === 0 || Object.values(value).some((each) => isTooDeep(each, levelsLeft - 1));
}

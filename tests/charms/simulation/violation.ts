/** A broken promise. Two runs fail in the same way when they break the same `rule`. */
export class Violation extends Error {
  constructor(
    readonly rule: string,
    detail: string,
  ) {
    super(`${rule}: ${detail}`);
  }
}

/** `detail` is a function, since the checks run after every hook and nearly always pass. */
export function must(condition: unknown, rule: string, detail: () => string): void {
  if (!condition) throw new Violation(rule, detail());
}

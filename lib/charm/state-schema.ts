// Checks what a charm stores in `state` and `appState` against what it declared.
import { checkKeys, Mistake } from '../plan/mistake.js';
import { validator, type Schema, type Shape, type Validator } from '../plan/schema.js';

const validators = new WeakMap<Schema, Validator>();

/** `defineCharm` calls this for every key, so that the packer compiles them. */
export function stateValidator(schema: Schema): Validator {
  if (!validators.has(schema)) validators.set(schema, validator(schema));
  return validators.get(schema) as Validator;
}

/** Only the given keys are checked, since an earlier release of the charm may have stored others. */
export function checkState(kind: 'state' | 'appState', shape: Shape = {}, given: Record<string, unknown>): void {
  const values = JSON.parse(JSON.stringify(given)) as Record<string, unknown>;
  checkKeys(kind, values, Object.keys(shape));
  for (const [key, value] of Object.entries(values)) {
    const [problem] = stateValidator(shape[key] as Schema)(value);
    if (problem !== undefined) throw new Mistake(`${kind}.${key} does not fit its schema: ${problem}`);
  }
}

/** The first way in which stored values do not fit their schemas. */
export function misfitIn(shape: Shape = {}, values: Record<string, unknown>): string | undefined {
  const present = Object.entries(shape).filter(([key]) => values[key] !== undefined);
  return present.flatMap(([key, each]) => stateValidator(each)(values[key]).map((problem) => `${key} ${problem}`))[0];
}

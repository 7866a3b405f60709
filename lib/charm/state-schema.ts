// Checks what a charm stores in `state` and `appState` against what it declared.
import { isTooDeep, MAX_DEPTH } from '../plan/depth.js';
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
  if (isTooDeep(values)) throw new Mistake(`${kind} is nested more than ${MAX_DEPTH} levels deep; store it as text`);
  checkKeys(kind, values, Object.keys(shape));
  for (const [key, value] of Object.entries(values)) {
    const [problem] = stateValidator(shape[key] as Schema)(value);
    if (problem !== undefined) throw new Mistake(`${kind}.${key} does not fit its schema: ${problem}`);
  }
}

function misfitsIn(shape: Shape = {}, values: Record<string, unknown>): string[] {
  const present = Object.entries(shape).filter(([key]) => values[key] !== undefined);
  return present.flatMap(([key, each]) => stateValidator(each)(values[key]).map((problem) => `${key} ${problem}`));
}

/** The first way in which stored values do not fit their schemas. */
export const misfitIn = (shape: Shape | undefined, values: Record<string, unknown>): string | undefined =>
  misfitsIn(shape, values)[0];

const WRONG_TYPE = /must be (string|integer|number|boolean|array|object|one of .*)$/;

/** An earlier release may have stored more keys or fewer. A value of another type, though, would be acted on wrongly. */
export const wrongTypeIn = (shape: Shape | undefined, values: Record<string, unknown>): string | undefined =>
  misfitsIn(shape, values).find((problem) => WRONG_TYPE.test(problem));

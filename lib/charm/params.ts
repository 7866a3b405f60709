import { schema, validator, type Schema, type Shape, type Validator } from '../plan/schema.js';

const validators = new WeakMap<object, Validator>();

/** Juju validates before it fills in defaults, so a parameter that has one must not be required. */
export function paramsSchema({ params = {} }: { params?: Shape }): Schema {
  const entries = Object.entries(params).map(([name, each]) => [
    name,
    'default' in each.json ? schema.optional(each) : each,
  ]);
  return schema.object(Object.fromEntries(entries) as Shape);
}

export function paramsValidator(action: { params?: Shape }): Validator {
  if (!validators.has(action)) validators.set(action, validator(paramsSchema(action)));
  return validators.get(action) as Validator;
}

// Juju checks an action's parameters with an old JSON Schema library, and refuses a charm whose schema that cannot read.
// So it gets the part that it understands. The unit checks the parameters again, against the whole schema.
import { RE2JS } from 're2js';
import type { JsonSchema } from '../plan/compiler-options.js';

const PLAIN_KEYWORDS = new Set([
  ...['type', 'title', 'description', 'default', 'examples', 'enum', 'required', 'uniqueItems'],
  ...['minimum', 'maximum', 'multipleOf', 'minLength', 'maxLength', 'minItems', 'maxItems'],
  ...['minProperties', 'maxProperties'],
]);

const isSchema = (value: unknown): value is JsonSchema =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

/** Go has no look-ahead, look-behind or back-reference. */
function isGoPattern(pattern: unknown): boolean {
  try {
    return typeof pattern === 'string' && !!RE2JS.compile(pattern);
  } catch {
    return false;
  }
}

function canBeMap({ type, enum: values }: JsonSchema): boolean {
  if (Array.isArray(values)) return values.some(isSchema);
  return type === undefined || [type].flat().includes('object');
}

function translated(schema: JsonSchema, keyword: string, value: unknown): unknown {
  if (PLAIN_KEYWORDS.has(keyword)) return value;
  if (keyword === 'pattern') return isGoPattern(value) ? value : undefined;
  if (keyword === 'items') return isSchema(value) ? jujuSchema(value) : undefined;
  if (keyword === 'anyOf' || keyword === 'allOf') return (value as unknown[]).map(jujuSchema);
  if (keyword === 'properties')
    return Object.fromEntries(Object.entries(value as JsonSchema).map(([name, each]) => [name, jujuSchema(each)]));
  // Without `patternProperties`, this would apply to the keys that those allow.
  if (keyword === 'additionalProperties' && !schema.patternProperties)
    return isSchema(value) ? jujuSchema(value) : value;
  return undefined;
}

export function jujuSchema(given: unknown): JsonSchema {
  const schema = isSchema(given) ? given : {};
  const entries = Object.entries(schema).map(([keyword, value]) => [keyword, translated(schema, keyword, value)]);
  const kept = Object.fromEntries(entries.filter(([, value]) => value !== undefined)) as JsonSchema;
  // The controller panics when it fills in defaults for a map whose schema has no `properties`.
  return canBeMap(kept) ? { ...kept, properties: kept.properties ?? {} } : kept;
}

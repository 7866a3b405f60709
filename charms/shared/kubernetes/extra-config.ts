import { parseYaml, refuse, type Stop } from 'charmkit';

export type ConfigMap = Record<string, unknown>;

export const isMap = (value: unknown): value is ConfigMap =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

/** An option that holds a YAML map. Empty text is an empty map. A refusal leaves the value out: it may hold a secret. */
export function readConfigMap(option: string, text: string, example: string): { map: ConfigMap } | Stop {
  const parsed = parseYaml(text);
  const remedy = `give a YAML map such as "${example}", or reset the option`;
  if (parsed.problem !== undefined) return refuse({ option, rule: parsed.problem, remedy });
  const map = parsed.value ?? {};
  if (!isMap(map)) return refuse({ option, rule: 'it is not a map of keys to values', remedy });
  // YAML reads `{a:b}` as one key. What follows the colon may be a secret, so it is not shown.
  const joined = Object.keys(map).find((key) => map[key] === null && /[:=]/.test(key));
  if (joined === undefined) return { map };
  return refuse({ option, rule: `a colon and a space must follow ${joined.split(/[:=]/)[0]?.slice(0, 64)}`, remedy });
}

/** Maps merge key by key; lists and single values replace. */
export function mergeConfig(base: ConfigMap, extra: ConfigMap): ConfigMap {
  const merged = Object.entries(extra).map(([key, value]): [string, unknown] => {
    const under = Object.hasOwn(base, key) ? base[key] : undefined;
    return [key, isMap(under) && isMap(value) ? mergeConfig(under, value) : value];
  });
  return { ...base, ...Object.fromEntries(merged) };
}

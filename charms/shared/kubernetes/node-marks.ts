// Labels and taints: how operators write them, and how they get onto a Node that is already registered.
import { refuse, type Stop } from 'charmkit';
import type { KubeObject } from './api.js';
import { mergeConfig } from './extra-config.js';
import { isNodeName, labelPatch, REMOVE, type Labels } from './nodes.js';

export interface Taint {
  key: string;
  value?: string;
  effect: string;
}

const MAX_ITEMS = 100;
const EFFECTS = ['NoSchedule', 'PreferNoSchedule', 'NoExecute'];
const NAME = /^[a-z0-9]([\w.-]{0,61}[a-z0-9])?$/i;
const NAME_RULE = 'up to 63 letters, digits, "-", "_" and ".", with a letter or digit at each end';
/** Lists the taints that the charm has given, so that it removes no one else's. */
const MANAGED = 'charmkit.io/taints';
/** The charms select Nodes by the first three, and the kubelet sets the rest at each start. */
const TAKEN_LABELS = /^(juju-application|juju-charm|juju\.io\/cloud|(beta\.)?kubernetes\.io\/(hostname|os|arch))$/;
const TAKEN_TAINTS =
  /^node\.(cloudprovider\.)?kubernetes\.io\/(uninitialized|not-ready|unreachable|unschedulable|[a-z]+-pressure|network-unavailable|out-of-service|shutdown)$/;

/** No key or value can hold a comma, so one is taken for a separator, as kubectl and the kubelet take it. */
export const itemsOf = (text: string): string[] => text.split(/[\s,]+/).filter(Boolean);

function pairRule(key: string, value: string): string | undefined {
  const [name = '', prefix, ...more] = key.split('/').reverse();
  if (!NAME.test(name) || more.length > 0 || (prefix !== undefined && !isNodeName(prefix))) {
    return `a key is ${NAME_RULE}, after a lower-case domain and "/" if need be`;
  }
  return value === '' || NAME.test(value) ? undefined : `a value is empty, or ${NAME_RULE}`;
}

const tooMany = (option: string): Stop =>
  refuse({ option, rule: `it has more than ${MAX_ITEMS} items`, remedy: 'set the rest with kubectl' });

/** Reads the `labels` option. A label to be taken off the Node gets the value `REMOVE`. */
export function readLabels(text: string): { labels: Labels } | Stop {
  const option = 'labels';
  const items = itemsOf(text);
  if (items.length > MAX_ITEMS) return tooMany(option);
  const labels = new Map<string, string>();
  for (const item of items) {
    const [, key, value = REMOVE] = /^([^=]*)=([^=]*)$/.exec(item) ?? /^([^=]*)-$/.exec(item) ?? [];
    const isRemoval = value.endsWith(REMOVE);
    const rule =
      key === undefined ? 'a label is key=value, or key- to remove one' : pairRule(key, isRemoval ? '' : value);
    if (key === undefined || rule)
      return refuse({ option, value: item, rule: rule ?? '', remedy: 'write one such as disk=ssd' });
    if (TAKEN_LABELS.test(key)) {
      return refuse({ option, value: item, rule: `the charm or the kubelet sets ${key}`, remedy: 'take it out' });
    }
    labels.set(key, isRemoval ? REMOVE : value);
  }
  return { labels: Object.fromEntries(labels) };
}

export const taintText = ({ key, value, effect }: Taint): string => `${key}${value ? `=${value}` : ''}:${effect}`;
/** A Node holds one taint for each key and effect. */
const slotOf = ({ key, effect }: Taint): string => `${key}:${effect}`;

export function readTaints(text: string): Taint[] | Stop {
  const option = 'register-with-taints';
  const items = itemsOf(text);
  if (items.length > MAX_ITEMS) return tooMany(option);
  const taints = new Map<string, Taint>();
  for (const item of items) {
    const refusal = (rule: string, remedy = 'write one such as dedicated=infra:NoSchedule'): Stop =>
      refuse({ option, value: item, rule, remedy });
    const [, key, value = '', typed = ''] = /^([^=:]*)(?:=([^=:]*))?:([^=:]*)$/.exec(item) ?? [];
    if (key === undefined) return refusal('a taint is key:effect or key=value:effect');
    const effect = EFFECTS.find((each) => each.toLowerCase() === typed.toLowerCase());
    if (!effect) return refusal(`an effect is one of ${EFFECTS.join(', ')}`);
    const rule = pairRule(key, value);
    if (rule) return refusal(rule);
    if (TAKEN_TAINTS.test(key)) return refusal(`Kubernetes itself acts on ${key}`, 'take it out');
    const taint = { key, ...(value && { value }), effect };
    taints.set(slotOf(taint), taint);
  }
  return [...taints.keys()].sort().flatMap((slot) => taints.get(slot) ?? []);
}

/**
 * The merge patch that carries a change of the option to a Node; undefined if there is none. Only the change is
 * carried: a Node that is seen for the first time got its taints by registering, and one removed by hand stays away.
 */
export function taintPatch(
  { metadata, spec }: KubeObject<{ spec?: { taints?: Taint[] } }>,
  wanted: readonly Taint[],
  given: string | undefined = metadata.annotations?.[MANAGED],
): object | undefined {
  const managed = wanted.map(taintText).join(',');
  if (given === managed) return undefined;
  const annotations = { [MANAGED]: managed };
  if (given === undefined) return { metadata: { annotations } };

  const before = itemsOf(given);
  const added = wanted.filter((taint) => !before.includes(taintText(taint)));
  const dropped = before.filter((text) => !itemsOf(managed).includes(text)).map((text) => text.replace(/=.*:/, ':'));
  const vacated = new Set([...dropped, ...added.map(slotOf)]);
  const others = (spec?.taints ?? []).filter((taint) => !vacated.has(slotOf(taint)));
  // The list is replaced whole, so the patch must fail if a controller has changed it since it was read.
  return {
    metadata: { annotations, resourceVersion: metadata.resourceVersion },
    spec: { taints: [...others, ...added] },
  };
}

/** What the charms put on one Node. */
export interface Marks {
  labels: Labels;
  /** From the `labels` option. */
  extraLabels?: Labels;
  /** Of a control-plane Node. */
  taints?: readonly Taint[];
  /** Of a worker's Node, which may have registered before its charm had the option. */
  workerTaints?: readonly Taint[];
}

/** Undefined if the Node has its marks. */
export function marksPatch(node: KubeObject<{ spec?: { taints?: Taint[] } }>, marks: Marks): object | undefined {
  const { labels, extraLabels, taints, workerTaints } = marks;
  const forLabels = labelPatch(node, labels, extraLabels);
  const forTaints = workerTaints
    ? taintPatch(node, workerTaints, node.metadata.annotations?.[MANAGED] ?? '')
    : taints && taintPatch(node, taints);
  return (forLabels ?? forTaints) && mergeConfig({ ...forLabels }, { ...forTaints });
}

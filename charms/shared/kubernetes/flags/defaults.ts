// Lists that replace a default which the cluster needs, though the program stays healthy without it.
import { listEntries, mergeFlags } from './merge.js';
import type { Objection } from './objection.js';
import type { Component, FlagLayer } from './types.js';

/** The issuer of service account tokens. By default it is their audience too. */
export const TOKEN_ISSUER = 'https://kubernetes.default.svc';

/** Undefined without the flag. Its repeats add up. */
function entriesOf(layer: FlagLayer | undefined, name: string): string[] | undefined {
  const flags = mergeFlags(layer ? [layer] : []).filter((flag) => flag.name === name);
  return flags.length > 0 ? flags.flatMap(({ value }) => listEntries(value)) : undefined;
}

/** What a program already runs with is never refused. `previous` is absent before its first start. */
export function droppedDefault(
  component: Component,
  layer: FlagLayer,
  previous: FlagLayer | undefined,
): Objection | undefined {
  if (component === 'kube-controller-manager') {
    const controllers = entriesOf(layer, 'controllers');
    const isUnchanged = controllers?.join() === entriesOf(previous, 'controllers')?.join();
    if (!controllers || controllers.includes('*') || isUnchanged) return undefined;
    return {
      rule: 'without *, --controllers turns off every controller that it does not name',
      remedy: `write controllers=${['*', ...controllers].join(',')}, with -<name> for each that should be off`,
    };
  }
  if (component !== 'kube-apiserver' || !previous || entriesOf(previous, 'api-audiences')) return undefined;
  const audiences = entriesOf(layer, 'api-audiences');
  if (!audiences?.length || audiences.includes(TOKEN_ISSUER)) return undefined;
  return {
    rule: "--api-audiences replaces the default audience, and so every running pod's token would be refused",
    remedy: `write api-audiences=${[...audiences, TOKEN_ISSUER].join(',')}`,
  };
}

import { stringify } from 'yaml';
import { NO_SIDECARS } from '../charm/check-declaration.js';
import type { Charm } from '../charm/definition.js';
import { charmFiles } from '../charm/metadata.js';
import { PackError } from './error.js';

const BASES = ['22.04', '24.04', '26.04'];

type Mapping = Record<string, unknown>;

/** Juju and charmcraft read YAML 1.1, where a bare `on` or `no` is not text. */
export function toYaml(value: unknown): string {
  return stringify(value, { version: '1.1', aliasDuplicateObjects: false, lineWidth: 120 });
}

function checkNames(kind: string, names: string[], pattern: RegExp, rule: string): void {
  for (const name of names) {
    if (!pattern.test(name)) throw new PackError(`Juju would refuse the ${kind} name "${name}": ${rule}`);
  }
}

/** The content of metadata.yaml, config.yaml and actions.yaml. Refuses names that Juju would refuse at deploy. */
export function declaredFiles(charm: Charm): { metadata: Mapping; config: Mapping; actions: Mapping } {
  if (charm.metadata?.containers !== undefined) throw new PackError(`metadata has containers, but ${NO_SIDECARS}`);
  const unknownBase = charm.bases?.find((base) => !BASES.includes(base));
  if (unknownBase !== undefined)
    throw new PackError(`bases has "${unknownBase}", but each must be one of ${BASES.join(', ')}`);
  checkNames(
    'charm',
    [charm.name],
    /^[a-z][a-z0-9]*(-[0-9]*[a-z][a-z0-9]*)*$/,
    'use lower-case letters and digits, with a letter first and in each part between hyphens',
  );
  checkNames(
    'endpoint',
    [charm.provides, charm.requires, charm.peers].flatMap((endpoints) => Object.keys(endpoints ?? {})),
    charm.subordinate
      ? /^(?!juju$|juju-(?!info$))[a-z][a-z0-9]*([_-][a-z0-9]+)*$/
      : /^(?!juju$|juju-)[a-z][a-z0-9]*([_-][a-z0-9]+)*$/,
    'use lower-case letters, digits and hyphens, with a letter first and no "juju" prefix',
  );
  checkNames(
    'action',
    Object.keys(charm.actions ?? {}),
    /^(?!juju$|juju-)[a-z0-9]([a-z0-9-]*[a-z0-9])?$/,
    'use lower-case letters, digits and inner hyphens, with no "juju" prefix',
  );
  return charmFiles(charm);
}

// Which files the operator's flags and config keys name.
import type { ComponentSetup } from '../../kubernetes/components/component.js';
import { leavesOf, mergeLayers, operatorLayers } from '../../kubernetes/config/layers.js';
import { CHARM } from '../../kubernetes/flags/types.js';
import { FOLDER } from './declaration.js';

/** A path may stand inside a longer value, as in `tls-sni-cert-key=CERT,KEY:NAME`. */
const IN_FOLDER = new RegExp(`${FOLDER}/\\w([\\w.-]*\\w)?`, 'g');
/** The flags and keys that name a file to read, by the way in which Kubernetes names them. */
const READS = /(file|config|conf|cert|certificate|key)$/i;
/** These files are written, or may come later. */
const NEEDS_NONE = ['log-file', 'lock-file', 'bootstrap-kubeconfig'];

export const extraFilesIn = (text: string): string[] => text.match(IN_FOLDER) ?? [];

export interface NamedFile {
  path: string;
  /** Such as `api-extra-args has --oidc-ca-file`. */
  by: string;
}

function filesIn(setting: string, value: string, by: string): NamedFile[] {
  if (NEEDS_NONE.includes(setting)) return [];
  const extra = extraFilesIn(value);
  const isFile = extra.length === 0 && READS.test(setting) && /^\/[^,]*$/.test(value);
  return (isFile ? [value] : extra).map((path) => ({ path, by }));
}

/** The files without which the program would exit. */
export function filesNeededBy({ flags, config }: ComponentSetup): NamedFile[] {
  const byFlags = flags.flatMap(({ name, value, origins }) => {
    const option = origins.find((origin) => origin !== CHARM);
    return option ? filesIn(name, value, `${option} has --${name}`) : [];
  });
  const layers = operatorLayers(config?.layers ?? []);
  const byKeys = leavesOf(mergeLayers(layers)).flatMap(([path, value]) => {
    const option = layers.findLast(({ values }) => Object.hasOwn(values, path[0] ?? ''))?.origin;
    return typeof value === 'string' ? filesIn(path.at(-1) ?? '', value, `${option} has ${path.join('.')}`) : [];
  });
  return [...byFlags, ...byKeys];
}

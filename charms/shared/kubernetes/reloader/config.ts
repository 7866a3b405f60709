// What the charm and the program agree on.
import { configText, type Address } from '../programs/config.js';

export const MODES = ['annotated', 'all', 'off'] as const;
export type Mode = (typeof MODES)[number];

/** Its user, its field manager, the source of its Events, and the name of its service and of its objects. */
export const RELOADER = 'charmkit-reloader';

/** Holds the mode and the key. In the cluster and not in each copy's file, so that copies never undo each other's work. */
export const CONTROL = { apiVersion: 'v1', kind: 'Secret', namespace: 'kube-system', name: RELOADER } as const;
export const CONTROL_VERSION = '1';

export interface Control {
  mode: Exclude<Mode, 'off'>;
  key: string;
}

export interface ReloaderConfig {
  /** For `/healthz`. */
  listen: Address;
  server: string;
  caFile: string;
  token: string;
}

export const reloaderConfig: (config: ReloaderConfig) => string = configText;

/** From the data of the control Secret. A text says why it cannot be used. */
export function readControl(data: Record<string, string>): Control | string {
  const [version, mode, key] = ['version', 'mode', 'key'].map((name) =>
    Buffer.from(data[name] ?? '', 'base64').toString(),
  );
  const title = `Secret ${CONTROL.namespace}/${CONTROL.name}`;
  if (version !== CONTROL_VERSION) return `${title} is not of version ${CONTROL_VERSION}, which this program reads`;
  if (!key || (mode !== 'annotated' && mode !== 'all'))
    return `${title} lacks a key or a mode; delete it to have it made again`;
  return { mode, key };
}

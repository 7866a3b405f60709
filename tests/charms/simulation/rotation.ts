// The operator replaces credentials, and what must hold because of that.
import { IN_THE_CLEAR } from '../../../charms/demo/simulated/encryption.js';
import { CREDENTIALS } from '../../../charms/kubernetes-control-plane/src/rotation/credentials.js';
import { PATHS } from '../../../charms/shared/kubernetes/paths.js';
import type { Event } from './events.js';
import type { Operator } from './operator.js';
import { API_SERVER, CONTROL_PLANE, daemon, KUBELET, NODES, type Site } from './site.js';
import { must } from './violation.js';

const LEADER = `${CONTROL_PLANE}/leader`;
const PEM_BODY = /(?<=-----\n)[^-]+(?=-----END)/g;

/** Where a running program has each credential, and how to find it in that file. */
const PLACES: Record<string, [service: string, path: string, pattern: RegExp][]> = {
  ca: [[KUBELET, PATHS.ca, PEM_BODY]],
  'etcd-ca': [['etcd', '/etc/etcd/ca.crt', PEM_BODY]],
  'service-account-key': [[API_SERVER, PATHS.serviceAccountKey, PEM_BODY]],
  'encryption-key': [[API_SERVER, PATHS.encryptionConfig, /key-[0-9a-f]{8}/g]],
  tokens: [
    [KUBELET, PATHS.kubeletKubeconfig, /::[0-9a-f]{32}/g],
    [daemon('kube-proxy'), PATHS.proxyKubeconfig, /::[0-9a-f]{32}/g],
  ],
};

/** For each site and each rotation that was not cancelled, the credentials that were in use when it began. */
const replaced = new WeakMap<Site, { what: string; values: string[] }[][]>();

/** For each running program that has the credential, all the forms that it has. */
function inUse(site: Site, what: string): string[][] {
  return site.units(...NODES).flatMap(({ name }) =>
    PLACES[what].flatMap(([service, path, pattern]) => {
      const found = site.model.machine(name).process(service)?.readFile(path)?.match(pattern);
      return found ? [[...found]] : [];
    }),
  );
}

export const ROTATIONS: Record<string, Event> = {
  async rotate({ site, operator, random: { pick } }) {
    const what = pick([...CREDENTIALS, 'all']);
    const { done, told } = await operator.run(LEADER, 'rotate', { what, confirm: true });
    const kinds = CREDENTIALS.filter((each) => what === 'all' || each === what);
    const before = kinds.map((each) => ({ what: each, values: inUse(site, each).flat() }));
    if (done) replaced.set(site, [...(replaced.get(site) ?? []), before]);
    return told;
  },
  async 'cancel-rotation'({ site, operator }) {
    const last = replaced.get(site)?.at(-1);
    if (!last) return undefined;
    const { done, told } = await operator.run(LEADER, 'rotate', { cancel: true, confirm: true });
    if (done) last.length = 0;
    return told;
  },
  'encrypt-secrets'({ operator }) {
    const isOff = operator.options[CONTROL_PLANE]['encrypt-secrets'] === 'false';
    return operator.set(CONTROL_PLANE, 'encrypt-secrets', String(isOff));
  },
};

/** At every moment, each API server can read what any other has signed or encrypted. */
export function checkServersAgree(site: Site): void {
  const servers = replaced.has(site) ? inUse(site, 'service-account-key') : [];
  const agree = servers.every(([signer]) => servers.every((keys) => keys.includes(signer)));
  must(agree, 'rotation', () => 'an API server refuses the tokens that another signs');
  for (const { name } of site.units(CONTROL_PLANE)) {
    const keys = site.program(site.model.machine(name), API_SERVER)?.keys;
    const lacking = keys ? site.kubernetes.encryption.needed(keys) : [];
    must(lacking.length === 0, 'rotation', () => `${name} cannot read the Secrets under ${lacking}`);
  }
}

/** In the end, no program has a credential that was replaced, and no token is stored that was. */
export function checkRotated(site: Site, operator: Operator): void {
  const stored = site.kubernetes.store.list('secrets').map(({ data }) => atob(data?.password ?? ''));
  for (const { what, values } of replaced.get(site)?.flat() ?? []) {
    const present = [...inUse(site, what).flat(), ...stored].join();
    must(!values.some((value) => present.includes(value)), 'stale credential', () => `the old ${what} is still in use`);
  }
  const keys = site.kubernetes.encryption.needed();
  const isOff = operator.options[CONTROL_PLANE]['encrypt-secrets'] === 'false';
  const isAsAsked = keys.length === 1 && (keys[0] === IN_THE_CLEAR) === isOff;
  must(isAsAsked, 'stale setting', () => `Secrets are stored under ${keys}`);
}

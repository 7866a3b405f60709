// What must come through a take-over unchanged, whatever the operator approves.
import type { MachineReader, Plan } from 'charmkit';
import { PATHS } from '../kubernetes/paths.js';
import { fingerprint, flagIn, flagsIn, mapIn } from './effective.js';

/** Gives the text of a file by its path, or the flags of a snap by its name. */
type Source = (name: string) => string | undefined;
/** The values before and after must have one in common. */
type Trait = (read: Source) => unknown[];

export type Traits = Record<string, string[]>;

const SNAPS = ['kube-apiserver', 'kube-controller-manager', 'kubelet'];

const flag =
  (snap: string, name: string): Trait =>
  (read) => [flagIn(read(snap), name)];
const pem =
  (path: string): Trait =>
  (read) =>
    [read(path)].map((text) => text && `fingerprint ${fingerprint(text)}`);
const kubelet =
  (name: string, key: string): Trait =>
  (read) =>
    [flagIn(read('kubelet'), name)?.split(',') ?? mapIn(read(PATHS.kubeletConfig))?.[key]].flat();

const TRAITS: Record<string, Trait> = {
  'the CA': pem(PATHS.ca),
  'the service account key': pem(PATHS.serviceAccountKey),
  'the service account issuer': (read) =>
    flagsIn(read('kube-apiserver') ?? '').flatMap(([name, value]) => (name === 'service-account-issuer' ? value : [])),
  etcd: (read) => flagIn(read('kube-apiserver'), 'etcd-servers')?.split(',') ?? [],
  'the encryption config': flag('kube-apiserver', 'encryption-provider-config'),
  'the service range': flag('kube-apiserver', 'service-cluster-ip-range'),
  'the cluster name': flag('kube-controller-manager', 'cluster-name'),
  'the Node name': flag('kubelet', 'hostname-override'),
  'the DNS address': kubelet('cluster-dns', 'clusterDNS'),
  'the DNS domain': kubelet('cluster-domain', 'clusterDomain'),
  'the cgroup driver': kubelet('cgroup-driver', 'cgroupDriver'),
};

function traitsOf(read: Source): Traits {
  return Object.fromEntries(Object.entries(TRAITS).map(([name, of]) => [name, of(read).filter(Boolean).map(String)]));
}

export function plannedTraits({ files, snaps }: Pick<Plan<unknown>, 'files' | 'snaps'>): Traits {
  return traitsOf(
    (name) =>
      files?.find(({ path }) => path === name)?.content ??
      snaps?.findLast((snap) => snap.name === name && snap.options)?.options?.args,
  );
}

/** One line for each trait of the machine that the plan would change. */
export async function lostTraits(machine: MachineReader, planned: Traits): Promise<string[]> {
  const args = new Map<string, string | undefined>();
  for (const snap of SNAPS) args.set(snap, (await machine.snap(snap)) && (await machine.snapOption(snap, 'args')));
  const found = traitsOf((name) => (name.startsWith('/') ? machine.readFile(name) : args.get(name)));
  return Object.entries(found).flatMap(([name, was]) => {
    const next = planned[name] ?? [];
    if (was.length === 0 || was.some((value) => next.includes(value))) return [];
    const change = `${name} would change from ${was.join()} to ${next.join() || 'none'}`;
    return `${change}; set the options and relations as they were under the Python charm`;
  });
}

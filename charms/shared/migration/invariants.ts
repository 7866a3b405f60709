// What must come through a take-over unchanged, whatever the operator approves.
import type { MachineReader, Plan } from 'charmkit';
import { PATHS } from '../kubernetes/paths.js';
import { fingerprint, flagIn, flagsIn, mapIn } from './effective.js';

/** Gives the text of a file by its path, or the flags of a snap by its name. */
type Source = (name: string) => string | undefined;
/** Reads the values of one invariant. At least one of them must be the same before and after. */
type Invariant = (read: Source) => unknown[];

export type Invariants = Record<string, string[]>;

const SNAPS = ['kube-apiserver', 'kube-controller-manager', 'kubelet'];

const flag =
  (snap: string, name: string): Invariant =>
  (read) => [flagIn(read(snap), name)];
const pem =
  (path: string): Invariant =>
  (read) =>
    [read(path)].map((text) => text && `fingerprint ${fingerprint(text)}`);
const kubelet =
  (name: string, key: string): Invariant =>
  (read) =>
    [flagIn(read('kubelet'), name)?.split(',') ?? mapIn(read(PATHS.kubeletConfig))?.[key]].flat();

const INVARIANTS: Record<string, Invariant> = {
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

function invariantsOf(read: Source): Invariants {
  return Object.fromEntries(
    Object.entries(INVARIANTS).map(([name, of]) => [name, of(read).filter(Boolean).map(String)]),
  );
}

export function plannedInvariants({ files, snaps }: Pick<Plan<unknown>, 'files' | 'snaps'>): Invariants {
  return invariantsOf(
    (name) =>
      files?.find(({ path }) => path === name)?.content ??
      snaps?.findLast((snap) => snap.name === name && snap.options)?.options?.args,
  );
}

/** One line for each invariant that the plan would change. */
export async function brokenInvariants(machine: MachineReader, planned: Invariants): Promise<string[]> {
  const args = new Map<string, string | undefined>();
  for (const snap of SNAPS) args.set(snap, (await machine.snap(snap)) && (await machine.snapOption(snap, 'args')));
  const found = invariantsOf((name) => (name.startsWith('/') ? machine.readFile(name) : args.get(name)));
  return Object.entries(found).flatMap(([name, was]) => {
    const next = planned[name] ?? [];
    if (was.length === 0 || was.some((value) => next.includes(value))) return [];
    const change = `${name} would change from ${was.join()} to ${next.join() || 'none'}`;
    return `${change}; set the options and relations as they were under the Python charm`;
  });
}

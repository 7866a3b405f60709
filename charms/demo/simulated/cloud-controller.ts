// cloud-controller-manager. A pod is ready as soon as it runs, and reads its config only when it wins the leader's
// lease.
import type { Azure } from '../../../lib/local/azure/index.js';
import { controllerManagerError, type CloudConfig } from './cloud-config.js';
import type { ObjectStore, Stored } from './store.js';

export interface PodSpec {
  nodeName?: string;
  containers: { name: string; image: string; args?: string[] }[];
  volumes?: { secret?: { secretName: string } }[];
}

/** The pods of one generation of a workload, which are all alike. */
export interface Candidate {
  key: string;
  spec: PodSpec;
  node: string;
  startedAt: number;
}

interface Exit {
  exitCode: number;
  message: string;
}

interface Holder extends Candidate {
  config: CloudConfig;
  acquiredAt: number;
  renewedAt: number;
}

/** A pod that ends does not release the leader's lease, so the next one waits this long for it. */
const LEASE_MS = 15_000;
const PANIC = 'panic: runtime error: invalid memory address or nil pointer dereference\n\ngoroutine 1 [running]:';

const time = (ms: number): string => new Date(ms).toISOString();

export const isControllerManager = ({ containers }: PodSpec): boolean =>
  containers.some(({ image }) => image?.includes('azure-cloud-controller-manager'));

export class CloudControllerManager {
  /** A config that contains one of these loads well, and crashes the controllers. */
  readonly crashingConfigs = new Set<string>();
  private holder?: Holder;
  private readonly crashes = new Map<string, Exit & { count: number; at: number }>();

  constructor(
    private readonly store: ObjectStore,
    private readonly azure: Azure,
    private readonly now: () => number,
    private readonly candidates: () => Candidate[],
  ) {}

  /** As the pod that leads now loaded it. */
  config(): CloudConfig | undefined {
    return this.elect()?.config;
  }

  lease(): Stored | undefined {
    this.elect();
    if (!this.holder) return undefined;
    const { node, key, acquiredAt, renewedAt } = this.holder;
    const spec = { holderIdentity: `${node}_${key}`, acquireTime: time(acquiredAt), renewTime: time(renewedAt) };
    return {
      apiVersion: 'coordination.k8s.io/v1',
      kind: 'Lease',
      metadata: { name: 'cloud-controller-manager' },
      spec,
    };
  }

  containerStatus({ key, spec, startedAt }: Candidate): object {
    this.elect();
    const { count = 0, at = startedAt, ...exit } = this.crashes.get(key) ?? {};
    const lastState = count > 0 ? { terminated: { ...exit, finishedAt: time(at) } } : {};
    const state = { running: { startedAt: time(at) } };
    return { name: spec.containers[0]?.name, ready: true, restartCount: count, state, lastState };
  }

  log({ key }: Candidate): string {
    return this.elect()?.key === key ? 'Started "service-lb-controller"\n' : '';
  }

  /** For a pod with no election, which loads its config at once. */
  alone(spec: PodSpec): { status: object; log: string } {
    const { exit } = this.load(spec);
    const name = spec.containers[0]?.name;
    if (!exit) return { status: { name, ready: true, state: { running: {} } }, log: '"node-ipam" is disabled\n' };
    const state = { waiting: { reason: 'CrashLoopBackOff' } };
    return {
      status: { name, ready: false, restartCount: 1, state, lastState: { terminated: exit } },
      log: exit.message,
    };
  }

  private load({ volumes = [] }: PodSpec): { config: CloudConfig; exit?: Exit } {
    const name = volumes.find(({ secret }) => secret)?.secret?.secretName ?? '';
    const text = this.store.get('secrets', name, 'kube-system')?.data?.['azure.json'];
    const config = JSON.parse(text ? Buffer.from(text, 'base64').toString() : '{}') as CloudConfig;
    const error = text ? controllerManagerError(this.azure, config) : "Couldn't open cloud provider configuration";
    return { config, exit: error ? { exitCode: 255, message: `F0101 00:00:00 1 azure.go:1] ${error}\n` } : undefined };
  }

  /** The lease goes to the first waiting pod that does not crash on its config. Those that do crash keep restarting. */
  private elect(): Holder | undefined {
    const [now, candidates] = [this.now(), this.candidates()];
    // After a restore, a new pod may have the key of an earlier one.
    const isHolder = ({ key, node, startedAt }: Candidate): boolean =>
      key === this.holder?.key && node === this.holder.node && startedAt === this.holder.startedAt;
    if (this.holder && candidates.some(isHolder)) {
      return Object.assign(this.holder, { renewedAt: now });
    }
    for (const candidate of candidates) {
      const acquiredAt = Math.max(candidate.startedAt, this.holder ? this.holder.renewedAt + LEASE_MS : 0);
      if (acquiredAt > now) continue;
      const { config, exit: refusal } = this.load(candidate.spec);
      const panics = [...this.crashingConfigs].some((part) => JSON.stringify(config).includes(part));
      const exit = refusal ?? (panics ? { exitCode: 2, message: PANIC } : undefined);
      if (!exit) return (this.holder = { ...candidate, config, acquiredAt, renewedAt: now });
      const earlier = Math.floor((now - acquiredAt) / LEASE_MS);
      this.crashes.set(candidate.key, { ...exit, count: earlier + 1, at: acquiredAt + earlier * LEASE_MS });
    }
    return undefined;
  }
}

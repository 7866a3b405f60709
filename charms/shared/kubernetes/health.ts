import type { HttpRequest, Machine, Probe } from 'charmkit';
import { KubernetesApi, type Connection } from './api.js';
import { commandLine, type Flag } from './flags/index.js';

const TRIAL_TIMEOUT_MS = 20_000;
/** A kubelet renews its lease when it starts, and every 10 s from then on. */
const LEASE_WAIT_MS = 15_000;

/** Healthy when the request is answered with 200. */
export function answers(request: HttpRequest): Probe {
  return async (machine) => {
    const { status, body } = await machine.request(request);
    if (status === 200) return undefined;
    const { pathname, port } = new URL(request.url);
    if (status === 0) return `port ${port} does not answer (${body})`;
    const failed = body.match(/(?<=^\[-\])\S+/gm);
    return `${pathname} answers ${status}${failed ? ` (${failed.slice(0, 3).join(', ')})` : ''}`;
  };
}

export function apiReady({ server, ca, token }: Connection): Probe {
  return answers({ url: `${server}/readyz`, headers: { authorization: `Bearer ${token}` }, tls: { ca } });
}

/** The date at which the service's process started, in whole seconds. */
export async function startTime(machine: Machine, service: string): Promise<number | undefined> {
  const args = ['show', service, '--property=ExecMainStartTimestamp', '--timestamp=utc', '--value'];
  const [, day, time] = /(\d{4}-\d\d-\d\d) (\S+) UTC/.exec((await machine.run('systemctl', args)).stdout) ?? [];
  return day ? Date.parse(`${day}T${time}Z`) : undefined;
}

/**
 * Checks that the new kubelet process has renewed the Node's lease. Ready does not show that, since a Node stays Ready
 * for 40 s after its kubelet last reported.
 */
export function heardSinceStart(connection: Connection, node: string, service: string): Probe {
  const ref = { apiVersion: 'coordination.k8s.io/v1', kind: 'Lease', namespace: 'kube-node-lease', name: node };
  return async (machine) => {
    const api = new KubernetesApi(machine, connection);
    // Without the start time, only a renewal from now on proves anything.
    const started = (await startTime(machine, service)) ?? machine.now();
    const deadline = machine.monotonic() + LEASE_WAIT_MS;
    for (let first: number | undefined; ;) {
      const lease = await api.get<{ spec?: { renewTime?: string } }>(ref);
      const renewed = (lease.ok && Date.parse(lease.value?.spec?.renewTime ?? '')) || undefined;
      // After the clock has stepped back, only a change of the time shows a renewal.
      if (renewed !== undefined && (renewed >= started || renewed !== (first ??= renewed))) return undefined;
      if (machine.monotonic() > deadline) return 'it has not reached the API server since it restarted';
      await machine.sleep(500);
    }
  };
}

/**
 * kube-controller-manager reads its cloud config only on winning the lease. So a second copy is run with no election,
 * port or controller: it loads the file, finds nothing to start, and is stopped.
 */
export function loadsCloudConfig(flags: readonly Flag[]): Probe {
  const trial = { 'leader-elect': 'false', 'secure-port': '0', controllers: '-ttl', v: '2' };
  const args = [
    ...commandLine(flags.filter(({ name }) => !(name in trial))),
    ...Object.entries(trial).map(([name, value]) => `--${name}=${value}`),
  ];
  return async (machine) => {
    const { ended, stderr } = await machine.run('/snap/kube-controller-manager/current/kube-controller-manager', args, {
      timeoutMs: TRIAL_TIMEOUT_MS,
      until: /controller is disabled/i,
    });
    if (ended === 'matched') return undefined;
    const lines = stderr.split('\n').filter((line) => line.trim() !== '');
    const line = lines.findLast((each) => /^[EF]\d{4} /.test(each)) ?? lines.at(-1) ?? '';
    const said = line.replace(/^[A-Z]\d{4} [^\]]*\] /, '').slice(0, 300);
    return `a trial run ${ended === 'exited' ? 'failed to load' : 'did not get as far as loading'} cloud-config.conf: ${said}`;
  };
}

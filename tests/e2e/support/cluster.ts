import { expect } from '@jest/globals';
import { execa } from 'execa';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Home } from '../../../lib/local/home.js';
import { commandOnNetwork } from '../../../lib/local/machines/index.js';
import { eventually, ROOT, type TestController } from './controller.js';

export const CONTROL_PLANE = 'kubernetes-control-plane';
export const WORKER = 'kubernetes-worker';
export const BUSYBOX = 'ghcr.io/canonical/cdk/busybox:1.35';

/** For `deploy` and `refresh`, in the tests that are not about the soak. */
export const NO_SOAK = ['--config', 'rollout-soak=0s'];

/** For deploying the control plane, in the tests that are not about these two. Their pods take time to start. */
export const NO_ADDONS = ['--config', 'enable-metrics=false', '--config', 'azure-disk=false'];

export interface Member {
  unit: string;
  machine: string;
  address: string;
  leader: boolean;
  status: string;
  message: string;
}

export const serviceOf = (program: string): string => (program.startsWith('kube') ? `snap.${program}.daemon` : program);

/** The Kubernetes cluster in a controller's model, as an operator reaches it. */
export class Cluster {
  constructor(private readonly local: TestController) {}

  /** Of both charms, unless one is named. */
  async members(application?: string): Promise<Member[]> {
    const { applications } = await this.local.status();
    return (application ? [application] : [CONTROL_PLANE, WORKER])
      .flatMap((name) => Object.entries(applications[name]?.units ?? {}))
      .map(([unit, status]) => ({
        unit,
        machine: status.machine,
        address: status['public-address'],
        leader: status.leader ?? false,
        status: status['workload-status'].current,
        message: status['workload-status'].message ?? '',
      }));
  }

  /** Waits for the model to settle, and expects every Kubernetes unit to be active. */
  async settle(): Promise<Member[]> {
    await this.local.wait();
    const members = await this.members();
    expect(members.filter(({ status }) => status !== 'active')).toEqual([]);
    return members;
  }

  on({ machine }: Member, script: string): Promise<string> {
    return this.local.execOnMachine(machine, script);
  }

  /** The script's output on each of the members, by unit. */
  async onEach(members: Member[], script: string): Promise<Record<string, string>> {
    return Object.fromEntries(await Promise.all(members.map(async (each) => [each.unit, await this.on(each, script)])));
  }

  /** As the administrator, on the leader. `args` is shell text. */
  async kubectl(args: string): Promise<string> {
    const members = await this.members(CONTROL_PLANE);
    return this.on(members.find(({ leader }) => leader) ?? members[0], `KUBECONFIG=/root/.kube/config kubectl ${args}`);
  }

  async get(what: string) {
    return JSON.parse(await this.kubectl(`get ${what} -o json`));
  }

  apply(object: object): Promise<string> {
    return this.kubectl(`apply --validate=false -f - <<'END'\n${JSON.stringify(object)}\nEND`);
  }

  async readyNodes(): Promise<string[]> {
    const isReady = ({ status }) => status.conditions.some(({ type, status }) => type === 'Ready' && status === 'True');
    return (await this.get('nodes')).items.filter(isReady).map(({ metadata }) => metadata.name);
  }

  /** Starts a pod that runs a script and then sleeps, and gives what the script printed. */
  async runPod(name: string, script: string): Promise<string> {
    const container = { name, image: BUSYBOX, command: ['sh', '-c', `${script}; exec sleep 86400`] };
    const spec = { containers: [container], terminationGracePeriodSeconds: 0 };
    await eventually('the pod to be accepted', () =>
      this.apply({ apiVersion: 'v1', kind: 'Pod', metadata: { name }, spec }),
    );
    return eventually(`the log of pod ${name}`, () => this.kubectl(`logs ${name}`));
  }

  async commandLine(member: Member, program: string): Promise<string[]> {
    const script = `tr '\\0' '\\n' </proc/$(systemctl show -P MainPID ${serviceOf(program)})/cmdline`;
    return (await this.on(member, script)).split('\n');
  }

  /** Notes which processes run now. The result gives those that have been started again since, as `unit program`. */
  async watchRestarts(programs: string[]): Promise<() => Promise<string[]>> {
    const members = await this.members();
    const script = programs.map((program) => `echo ${program} $(systemctl show -P InvocationID ${serviceOf(program)})`);
    const read = async (on: Member[]) =>
      Object.entries(await this.onEach(on, script.join('; '))).flatMap(([unit, text]) =>
        text.split('\n').map((line) => `${unit} ${line}`),
      );
    const before = await read(members);
    return async () => {
      const remaining = (await this.members()).filter(({ unit }) => members.some((member) => member.unit === unit));
      return (await read(remaining))
        .filter((line) => !before.includes(line))
        .map((line) => line.split(' ', 2).join(' '));
    };
  }

  /** Runs `change` while a client polls every API server. Gives the addresses that were ready in each sample. */
  async pollingApiServers(change: () => Promise<void>): Promise<string[][]> {
    const path = join(this.local.directory, 'kubeconfig');
    const { results } = await this.local.run(`${CONTROL_PLANE}/leader`, 'get-kubeconfig');
    writeFileSync(path, String(results.kubeconfig), { mode: 0o600 });
    const addresses = (await this.members(CONTROL_PLANE)).map(({ address }) => address);
    const args = [join(ROOT, 'tests/e2e/support/poll-ready.js'), path, ...addresses];
    const client = execa(...commandOnNetwork(new Home(this.local.home).machines, process.execPath, args));
    await Promise.race([once(client.stderr, 'data'), client]);
    await change().finally(() => client.stdin.end());
    return JSON.parse((await client).stdout);
  }
}

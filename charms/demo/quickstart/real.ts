import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { execa } from 'execa';
import type { KubeObject } from '../../shared/kubernetes/api.js';
import { PATHS } from '../../shared/kubernetes/paths.js';
import { kitRoot } from '../../../lib/pack/paths.js';
import { clientOf, type Call } from '../../../lib/local/client.js';
import type { Home } from '../../../lib/local/home.js';
import type { UnitStatus } from '../../../lib/local/views/status.js';
import type { Narrator } from './narrator.js';
import { CHARMS, CONTROL_PLANE, StoryError } from './stage.js';
import type { Command, Snapshot, Stage, UnitReport } from './stage.js';

const JUJU_LOCAL = join(kitRoot, 'bin/juju-local.js');
const KUBECTL = `/snap/bin/kubectl --kubeconfig ${PATHS.adminKubeconfig} --request-timeout 10s`;
const SERVICES = "etcd containerd 'snap.kube*' 'cdk.*' charmkit-api-proxy";

/** juju-local's machines, driven through its command. */
export class RealStage implements Stage {
  private readonly call: Call;

  /** The charms are packed into `folder`. */
  constructor(
    private readonly home: Home,
    private readonly folder: string,
    private readonly say: Narrator,
    private readonly signal: AbortSignal,
  ) {
    this.call = clientOf(home);
  }

  async pack(): Promise<void> {
    const folders = CHARMS.map((name) => join(kitRoot, 'charms', name));
    await this.node(join(kitRoot, 'bin/charmkit.js'), ['pack', ...folders]);
  }

  /** Ctrl-C does not cancel this, so that the clean-up never races with a controller that is still starting. */
  async bootstrap(): Promise<void> {
    await this.node(JUJU_LOCAL, ['bootstrap'], { mustFinish: true });
  }

  async destroy(): Promise<void> {
    await this.node(JUJU_LOCAL, ['destroy-controller'], { mustFinish: true });
  }

  async run({ args }: Command): Promise<void> {
    if (args[0] !== 'wait') return this.node(JUJU_LOCAL, args);
    // The error is ignored: if the controller has gone, the command fails too, with a better message.
    const timer = setInterval(() => void this.showProgress().catch(() => undefined), 1000);
    await this.node(JUJU_LOCAL, args).finally(() => clearInterval(timer));
  }

  async create(object: KubeObject): Promise<void> {
    await this.onMachine(`${CONTROL_PLANE}/0`, `${KUBECTL} create -f - <<'END'\n${JSON.stringify(object)}\nEND`);
  }

  async units(): Promise<UnitReport[]> {
    return Object.entries(await this.statuses()).map(([name, { 'workload-status': workload }]) => ({
      name,
      status: workload.current,
      message: workload.message ?? '',
    }));
  }

  async list<Body>(resource: string): Promise<KubeObject<Body>[]> {
    const json = await this.onMachine(`${CONTROL_PLANE}/0`, `${KUBECTL} get ${resource} --output json`);
    return (JSON.parse(json) as { items: KubeObject<Body>[] }).items;
  }

  async snapshot(unit: string, cloudConfigPath: string): Promise<Snapshot> {
    const shown = await this.onMachine(unit, `systemctl show --property Id,MainPID ${SERVICES}`);
    const processes = shown.split('\n\n').flatMap((block) => {
      const [service, pid] = [/^Id=(.*)\.service$/m.exec(block)?.[1], /^MainPID=([1-9]\d*)$/m.exec(block)?.[1]];
      return service && pid ? [[service, pid] as const] : [];
    });
    return {
      cloudConfig: await this.onMachine(unit, `cat ${cloudConfigPath}`),
      processes: Object.fromEntries(processes),
    };
  }

  async subnetOf(address: string): Promise<string | undefined> {
    return (await this.call('showAzure')).frontends.find((frontend) => frontend.address === address)?.subnet;
  }

  pause(): Promise<void> {
    return sleep(700, undefined, { signal: this.signal });
  }

  private async statuses(): Promise<Record<string, UnitStatus>> {
    const { document } = await this.call('status', { selectors: [], utc: true });
    return Object.fromEntries(Object.values(document.applications).flatMap(({ units }) => Object.entries(units ?? {})));
  }

  private async onMachine(unit: string, command: string): Promise<string> {
    const machines = [(await this.statuses())[unit]?.machine ?? ''];
    const [task] = await this.call('execOnMachines', { machines, command, timeoutMs: 30_000 });
    const { 'return-code': code, stdout = '', stderr = 'it timed out' } = task?.results ?? {};
    if (code !== 0) throw new StoryError(`${command.split('\n')[0]} failed on ${unit}: ${String(stderr)}`);
    return String(stdout);
  }

  private async showProgress(): Promise<void> {
    const units = await this.units();
    const busy = units.filter(({ status }) => status !== 'active');
    const first =
      busy.find(({ status }) => status === 'maintenance') ??
      busy.find(({ name }) => name.startsWith(CONTROL_PLANE)) ??
      busy[0];
    this.say.progress(
      `${units.length - busy.length}/${units.length} active${first ? `; ${first.name}: ${first.message}` : ''}`,
    );
  }

  /** Runs a command in a session of its own, so that Ctrl-C at the terminal does not reach it. */
  private async node(script: string, args: string[], { mustFinish = false } = {}): Promise<void> {
    const { failed, all, shortMessage } = await execa(process.execPath, [script, ...args], {
      cwd: this.folder,
      env: { JUJU_LOCAL_HOME: this.home.path },
      detached: true,
      cancelSignal: mustFinish ? undefined : this.signal,
      stdin: 'ignore',
      all: true,
      reject: false,
    });
    if (failed) throw new StoryError(all || shortMessage);
  }
}

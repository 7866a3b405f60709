import integrator from '../../../charms/azure-integrator/src/charm.js';
import controlPlane from '../../../charms/kubernetes-control-plane/src/charm.js';
import worker from '../../../charms/kubernetes-worker/src/charm.js';
import { HookTools } from '../../../lib/juju/tools.js';
import type { StandIn } from '../../../lib/testing/index.js';
import { CONTROL_PLANE, INTEGRATOR, WORKER } from '../cluster/support.js';
import { MixedCluster } from '../related/support.js';
import { PythonCharm } from './python-charm.js';
import { commit, PYTHON_CHARMS, REACTIVE_PEERS, readWorld } from './python-juju.js';

export const OURS = { [CONTROL_PLANE]: controlPlane, [WORKER]: worker };

/** A cluster that the Python charms have set up, with easyrsa, etcd, containerd and calico. */
export class PythonCluster extends MixedCluster {
  readonly python = new Map<string, StandIn>();

  static async running({ planes = 1, workers = 1, azure = false, reactive = false, prepare = undefined } = {}) {
    const cluster = new PythonCluster();
    const { model } = cluster;
    for (const kind of ['easyrsa', 'etcd', 'containerd', 'calico'] as const) cluster.add(kind);
    if (azure) model.deploy(integrator, { trust: true });
    const standIn = JSON.stringify({ cloud: 'AzureStackCloud', resourceManagerEndpoint: cluster.azure.endpoint });
    for (const [name, units] of Object.entries({ [CONTROL_PLANE]: planes, [WORKER]: workers })) {
      const peers = reactive && name === CONTROL_PLANE && { peers: REACTIVE_PEERS };
      cluster.python.set(name, model.deployStandIn(name, { ...PYTHON_CHARMS[name], ...peers, units }));
      for (const other of ['easyrsa', 'containerd', 'calico:cni']) model.relate(name, other);
      if (!azure) continue;
      model.config(name, { 'stand-in': standIn });
      model.relate(name, `${INTEGRATOR}:clients`);
    }
    model.relate(`${CONTROL_PLANE}:etcd`, 'etcd');
    model.relate(CONTROL_PLANE, WORKER);
    await model.settle();
    prepare?.(cluster);
    await cluster.settle();
    await model.machine(`${CONTROL_PLANE}/0`).sleep(5000);
    cluster.mark();
    return cluster;
  }

  override nodes(application?: string) {
    return super.nodes(application).filter((unit) => unit.startsWith('kubernetes-'));
  }

  override async settle() {
    const bags = () =>
      JSON.stringify(this.model.relations().map(({ id, ends }) => ends.map((end) => this.bagsOf(id, end.application))));
    for (let before = ''; before !== bags();) {
      before = bags();
      for (const [name, app] of this.python) for (const unit of this.nodes(name)) await this.reconcile(app, unit);
      await super.settle();
    }
  }

  async refresh(application: string, config: Record<string, string> = { channel: '1.29/stable' }) {
    this.python.delete(application);
    this.model.refresh(application, OURS[application], { config });
    await this.settle();
  }

  async adopt(application: string) {
    const task = await this.model.run(`${application}/leader`, 'adopt');
    if (task.status !== 'completed') throw new Error(task.message);
    await this.settle();
    return task.results;
  }

  statuses(application?: string) {
    return this.nodes(application).map((unit) => this.model.status(unit));
  }

  restartsOn(unit: string) {
    return this.restarts.filter((each) => each.unit === unit).map(({ service }) => service);
  }

  /** Every file outside the charm's own directories. */
  filesOn(unit: string) {
    const files = [...this.model.machine(unit).files].filter(([path]) => !/^\/(var\/lib|run)\/charmkit/.test(path));
    return Object.fromEntries(files.map(([path, { content }]) => [path, content]));
  }

  private bagsOf(id: number, application: string) {
    const isPython = this.python.has(application);
    return this.model.units(application).map(({ name }) => {
      try {
        return [this.model.bag(id, name), isPython && this.model.bag(id, application)];
      } catch {
        return undefined;
      }
    });
  }

  private async reconcile(app: StandIn, unit: string) {
    const { store } = this.kubernetes;
    const create = async (object) => {
      const { name, namespace } = object.metadata;
      if (!store.get(`${object.kind.toLowerCase()}s`, name, namespace)) store.put(object);
    };
    const world = app.exec((juju) => readWorld(new HookTools(juju), unit), unit);
    const around = { machine: this.model.machine(unit), webhookCommand: 'venv/bin/gunicorn', create };
    const outcome = await new PythonCharm(world, around).reconcile();
    app.exec((juju) => commit(new HookTools(juju), outcome), unit);
  }
}

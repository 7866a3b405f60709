import integrator from '../../../charms/azure-integrator/src/charm.js';
import {
  addMachine,
  cloudCredential,
  createAzure,
  createSubnet,
  machineEnvironment,
} from '../../../lib/local/azure/index.js';
import { respond, servesUrl, setRights, show } from '../../../lib/local/azure/index.js';
import { assignRole, assignments } from '../../../lib/local/azure/roles.js';
import { erase, groupId, subscriptionId } from '../../../lib/local/azure/state.js';
import { TestModel } from '../../../lib/testing/index.js';
import { CLOUD_CONFIG, GROUP, clientCharm, withoutAddresses } from '../shared/interfaces/azure-examples.js';

export { GROUP, integrator };
export const APP = 'azure-integrator';
export const PASSWORD = 'example-not-a-secret';
export const VNET = `${GROUP}/juju-internal-network`;
export const SHARED = { vnetResourceGroup: 'Shared-Net', vnetName: 'hub', subnetName: 'front' };

/** The status once a change has reached all the units. */
export const ready = (units, managedIdentity = false) =>
  `active: Ready; clients use ${managedIdentity ? 'managed identities' : 'the service principal'}; applied on ${units}/${units} units`;

/** A model and its Azure, with nothing deployed. */
export class Site {
  azure = createAzure({ resourceGroup: GROUP, password: PASSWORD });
  /** Every request that a machine made. */
  sent = [];
  model;
  stated;

  /**
   * With `rights`, the credential is as Juju gives it. Without, it names its `managed-identity`, and can assign roles
   * anywhere but change only the model's resource group.
   */
  constructor({
    rights = undefined,
    managedIdentity = false,
    seed = 1,
    cloud = (spec) => spec,
    afterHook = undefined,
  } = {}) {
    const { azure } = this;
    createSubnet(azure, `${VNET}/apps`, '10.1.0.0/24');
    createSubnet(azure, 'Shared-Net/hub/front', '10.2.0.0/24');
    if (rights) setRights(azure, rights);
    else {
      for (const { id } of assignments(azure)) erase(azure, id);
      assignRole(azure, azure.application.objectId, 'Contributor', groupId(azure, GROUP));
      assignRole(azure, azure.application.objectId, 'User Access Administrator', subscriptionId(azure));
    }
    this.stated = rights ? {} : { 'managed-identity': String(managedIdentity) };
    const { stated } = this;
    this.model = new TestModel({
      seed,
      afterHook,
      cloud() {
        const spec = cloudCredential(azure);
        Object.assign(spec.credential.attrs, stated);
        return cloud(spec);
      },
      onMachine(machine) {
        addMachine(azure, machine.hostname(), machine.address);
        for (const entry of Object.entries(machineEnvironment(azure, machine.hostname())))
          machine.variables.set(...entry);
      },
    });
    this.model.serve(
      (url) => servesUrl(azure, url),
      (request, from) => (this.sent.push(request), respond(azure, request, from)),
    );
  }

  /** The integrator, trusted, and related to a control plane and a worker. */
  static async running({ units = 1, ...options } = {}) {
    const site = new Site(options);
    site.model.deploy(integrator, { trust: true, units });
    site.addClient('control-plane');
    site.addClient('worker');
    await site.model.settle();
    site.model.resetCounts();
    site.forget();
    return site;
  }

  addClient(role, options = {}) {
    this.model.deploy(clientCharm(role), options);
    return this.model.relate(APP, options.name ?? role);
  }

  /** A Python client that has sent this request. */
  async addPythonClient(name, request, on = APP) {
    addMachine(this.azure, JSON.parse(request['vm-name']), '10.9.0.1');
    const client = this.model.deployStandIn(name, { requires: { azure: 'azure-integration' } });
    const relation = this.model.relate(on, name);
    client.setUnitData(relation, request);
    await this.model.settle();
    return { client, relation };
  }

  async config(changes) {
    this.model.config(APP, changes);
    await this.model.settle();
  }

  async pass(seconds) {
    this.model.advance(seconds);
    await this.model.settle();
  }

  credential(changes = {}) {
    return { ...cloudCredential(this.azure).credential.attrs, ...this.stated, ...changes };
  }

  status = () => this.model.status(`${APP}/leader`);
  file = (unit = 'control-plane/0') => JSON.parse(this.model.machine(unit).readFile(CLOUD_CONFIG) ?? 'null');
  bag = (client, unit = `${APP}/leader`) => withoutAddresses(this.model.bag(this.model.relation(APP, client).id, unit));
  restarts = () => this.model.machines().flatMap((machine) => machine.restarts());
  vm = (unit) => show(this.azure).machines.find(({ name }) => name === this.model.machine(unit).hostname());
  forget = () => void (this.azure.requests.length = 0);

  /** The requests to ARM and login since `forget`, as `METHOD path`. */
  calls(pattern = /./) {
    const all = this.azure.requests.filter(({ path }) => !path.startsWith('/machines/'));
    return all.map(({ method, path }) => `${method} ${path}`).filter((call) => pattern.test(call));
  }

  /** As `role on group`, sorted. */
  roles(principal) {
    return show(this.azure)
      .roleAssignments.filter((each) => each.principal === principal)
      .map(({ role, scope }) => `${role.replace(/^juju-charm-(.*?)-1111.*/, '$1')} on ${scope.split('/')[4] ?? 'all'}`)
      .sort();
  }
}

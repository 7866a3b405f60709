// The work in Azure for one load balancer. This module is loaded only by a hook that has such work.
import { NetworkApi } from '../../../shared/azure/balancers/api.js';
import { locateBackends } from '../../../shared/azure/balancers/backends.js';
import { ensureBalancer, removeBalancer } from '../../../shared/azure/balancers/balancer.js';
import { closePorts, openPorts } from '../../../shared/azure/balancers/security-rules.js';
import type { Arm } from '../../../shared/azure/arm.js';
import type { Instance } from '../../../shared/azure/index.js';
import { sameName } from '../../../shared/azure/names.js';
import type { NetworkNames } from '../../../shared/azure/network.js';
import type { BalancerRecord } from '../declaration.js';
import { namesDigest } from '../names.js';
import type { Feasible, Order } from './orders.js';

const distinct = (ids: string[]): string[] =>
  ids.filter((id, index) => ids.findIndex((other) => sameName(other, id)) === index);

/** Its methods note in the record how far they got, so that what was made before a failure can still be removed. */
export class Provisioner {
  private readonly api: NetworkApi;

  /** `home` is the integrator's own VM. The load balancers go in its resource group. */
  constructor(
    arm: Arm,
    private readonly home: Instance,
    private readonly names: NetworkNames,
    private readonly modelUuid: string,
  ) {
    this.api = new NetworkApi(arm);
  }

  private namedSecurityGroup(): string {
    const { securityGroupName, securityGroupResourceGroup } = this.names;
    const group = securityGroupResourceGroup || this.home.resourceGroup;
    return this.api.id(group, `networkSecurityGroups/${securityGroupName}`);
  }

  /** Creates or updates the load balancer and its security rules, and returns its address. */
  async provide(order: Order & Feasible, record: BalancerRecord): Promise<string> {
    const { api, names } = this;
    const { resourceGroup: group, location } = this.home;
    const { balancer: name, service } = order;
    const vnet = api.id(names.vnetResourceGroup || group, `virtualNetworks/${names.vnetName}`);
    const subnet = `${vnet}/subnets/${names.subnetName}`;
    const backends = await locateBackends(api, group, order.backends, vnet);

    // The backends' own security groups get a rule as well as the group in the options. Otherwise a change of that
    // option would cut the API off.
    const isOpen = service.exposure === 'public' && backends.addresses.length > 0;
    const securityGroups = isOpen ? distinct([...backends.securityGroups, this.namedSecurityGroup()]) : [];
    const opening = { ...backends, protocol: service.protocol, ports: service.ports.map(({ back }) => back) };
    for (const securityGroup of securityGroups) {
      record.securityGroups = distinct([...record.securityGroups, securityGroup]);
      await openPorts(api, securityGroup, name, opening);
    }

    const made = await ensureBalancer(api, {
      name,
      group,
      location,
      // Juju deletes what has its model's tag when it destroys a model in a resource group that it did not make.
      tags: { 'juju-model-uuid': this.modelUuid, 'request-name': order.name.slice(0, 256) },
      service,
      backends,
      subnet,
      frontend: record.moveTo === namesDigest(names) ? 'move' : 'stay',
      rules: record.inherited === order.hash ? 'as found' : 'as asked',
    });
    record.address = made.address;
    record.leftIn = made.subnet && !sameName(made.subnet, subnet) ? made.subnet.split('/').at(-1) : undefined;
    record.moveTo = undefined;

    for (const former of record.securityGroups) {
      if (!securityGroups.some((securityGroup) => sameName(securityGroup, former))) await closePorts(api, former, name);
    }
    record.securityGroups = securityGroups;
    return made.address;
  }

  async withdraw(name: string, { securityGroups }: BalancerRecord): Promise<void> {
    await removeBalancer(this.api, this.home.resourceGroup, name);
    // With no group on record, a failed hook may still have made a rule in the group that the options name.
    for (const group of securityGroups.length > 0 ? securityGroups : [this.namedSecurityGroup()]) {
      await closePorts(this.api, group, name);
    }
  }
}

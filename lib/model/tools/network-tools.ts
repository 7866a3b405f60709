import ipaddr from 'ipaddr.js';
import { addressesOf, ingressAddress } from '../addresses.js';
import type { HookContext } from '../context.js';
import { openConflict, overlap } from '../ports.js';
import { ModelError, type Link } from '../types.js';
import { sortedPorts } from '../views.js';
import { ALL_FORMATS, RELATION_OPTION, UsageError, type Call, type Tool } from './command.js';

const ALL_ENDPOINTS = '';

function parseRange(text: string): string {
  if (text.toLowerCase() === 'icmp') return 'icmp';
  const [, first, last = first, protocol = 'tcp'] = /^(\d+)(?:-(\d+))?(?:\/(tcp|udp))?$/.exec(text.toLowerCase()) ?? [];
  const [from, to] = [Number(first), Number(last)];
  if (!(from <= to)) throw new UsageError(`invalid port range "${text}"`);
  if (to > 65_535) throw new UsageError(`port range bounds must be between 0 and 65535, got ${from}-${to}`);
  return `${from === to ? from : `${from}-${to}`}/${protocol}`;
}

/** A range that this operation has opened, and that a new one collides with. */
function pendingConflict({ unit, ports }: HookContext, range: string): string | undefined {
  const other = [...ports.keys()].find((open) => !unit.ports.has(open) && open !== range && overlap(open, range));
  return other && `port range conflicts with ${other} (unit "${unit.name}") requested earlier`;
}

function bindings({ unit }: HookContext): string[] {
  return [...unit.charm.endpoints.keys(), ...unit.charm.extraBindings, 'juju-info'];
}

function portTool(verb: 'open' | 'close'): Tool {
  const run = (context: HookContext, call: Call): void => {
    const { world, unit } = context;
    const range = parseRange(call.required(0, 'no port or range specified'));
    const endpoints = (call.value('endpoints') ?? ALL_ENDPOINTS).split(',').map((name) => name.trim());
    const unknown = endpoints.find((name) => name !== ALL_ENDPOINTS && !bindings(context).includes(name));
    if (unknown !== undefined) throw new ModelError(`${verb} port range: endpoint "${unknown}" not found`);
    const conflict = (verb === 'open' && pendingConflict(context, range)) || openConflict(world, unit, range);
    if (conflict) throw new ModelError(`cannot ${verb} ${range} (unit "${unit.name}"): ${conflict}`);
    const before = context.ports.get(range) ?? [];
    let after = [...new Set([...before, ...endpoints])];
    if (verb === 'close') {
      const open = before.includes(ALL_ENDPOINTS) ? bindings(context) : before;
      after = endpoints.includes(ALL_ENDPOINTS) ? [] : open.filter((name) => !endpoints.includes(name));
    }
    const ports = new Map(context.ports).set(range, after.sort());
    if (after.length === 0) ports.delete(range);
    context.ports = ports;
  };
  return {
    usage: '<port>[/<protocol>] or <from>-<to>[/<protocol>] or icmp',
    options: ['endpoints=', 'format='],
    maxArgs: 1,
    run,
  };
}

/**
 * Formats other than JSON repeat some keys under their old names.
 * https://github.com/juju/juju/blob/v3.6-rc1/worker/uniter/runner/jujuc/network-get.go
 */
function device({ name, cidr, mac = '02:00:00:00:ff:ff' }: Link, withOldKeys: boolean): unknown {
  const [address, length] = cidr.split('/');
  const network = `${ipaddr.IPv4.networkAddressFromCIDR(cidr).toString()}/${length}`;
  return {
    'mac-address': mac,
    'interface-name': name,
    addresses: [{ hostname: '', value: address, cidr: network, ...(withOldKeys && { address }) }],
    ...(withOldKeys && { macaddress: mac, interfacename: name }),
  };
}

function networkGet(context: HookContext, call: Call): unknown {
  const binding = call.required(0, 'no arguments specified');
  if (call.value('r') !== undefined) call.relation(context);
  if (!bindings(context).includes(binding)) throw new ModelError(`no network config found for binding "${binding}"`);
  const machine = context.world.machine(context.unit.machine);
  const address = ingressAddress(machine);
  const egress = [`${address}/32`];
  const selectors = {
    'bind-address': address,
    'ingress-address': address,
    'primary-address': address,
    'egress-subnets': egress,
  };
  const selected = Object.entries(selectors).filter(([name]) => call.flag(name));
  if (selected.length > 0) return selected.length === 1 ? selected[0]?.[1] : new Map<string, unknown>(selected);
  const mac = `02:00:00:00:${Number(machine.id).toString(16).padStart(4, '0').replace(/^../, '$&:')}`;
  const own = { name: 'eth0', mac, cidr: context.world.state.settings.network.replace(/^[^/]+/, machine.address) };
  return {
    'bind-addresses': [...(machine.bridges ?? []), own].map((link) => device(link, call.value('format') !== 'json')),
    'egress-subnets': egress,
    'ingress-addresses': addressesOf(machine),
  };
}

export const networkTools: Record<string, Tool> = {
  'open-port': portTool('open'),
  'close-port': portTool('close'),
  'opened-ports': {
    usage: '',
    options: ['endpoints'],
    formats: ALL_FORMATS,
    maxArgs: 0,
    run: ({ ports }, call) =>
      sortedPorts(ports).map((range) => {
        const endpoints = ports.get(range) ?? [];
        if (!call.flag('endpoints')) return range;
        return `${range} (${endpoints.includes(ALL_ENDPOINTS) ? '*' : endpoints.join(', ')})`;
      }),
  },
  'unit-get': {
    usage: '<setting>',
    formats: ALL_FORMATS,
    maxArgs: 1,
    run({ world, unit }, call) {
      const setting = call.required(0, 'no setting specified');
      if (setting !== 'private-address' && setting !== 'public-address')
        throw new UsageError(`unknown setting "${setting}"`);
      const machine = world.machine(unit.machine);
      return setting === 'private-address' ? ingressAddress(machine) : (machine.publicAddress ?? machine.address);
    },
  },
  'network-get': {
    usage: '<binding-name>',
    options: [RELATION_OPTION, 'bind-address', 'ingress-address', 'egress-subnets', 'primary-address'],
    formats: ALL_FORMATS,
    maxArgs: 1,
    run: networkGet,
  },
};

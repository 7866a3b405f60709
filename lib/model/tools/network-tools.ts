import type { HookContext } from '../context.js';
import { ModelError } from '../types.js';
import { sortedPorts } from '../views.js';
import { ALL_FORMATS, RELATION_OPTION, UsageError, type Call, type Tool } from './command.js';

const ALL_ENDPOINTS = '';

function parseRange(text: string): { name: string; protocol: string; from: number; to: number } {
  if (text.toLowerCase() === 'icmp') return { name: 'icmp', protocol: 'icmp', from: 0, to: 0 };
  const [, first, last = first, protocol = 'tcp'] = /^(\d+)(?:-(\d+))?(?:\/(tcp|udp))?$/.exec(text.toLowerCase()) ?? [];
  const [from, to] = [Number(first), Number(last)];
  if (!(from >= 1 && from <= to && to <= 65_535)) throw new UsageError(`invalid port range "${text}"`);
  return { name: `${from === to ? from : `${from}-${to}`}/${protocol}`, protocol, from, to };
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
    for (const owner of world.machine(unit.machine).units) {
      const own = owner === unit.name;
      for (const other of [...(own ? context.ports : world.unit(owner).ports).keys()].map(parseRange)) {
        const overlaps = other.protocol === range.protocol && other.from <= range.to && range.from <= other.to;
        if (!overlaps || (own && other.name === range.name)) continue;
        throw new ModelError(
          `cannot ${verb} ${range.name} (unit "${unit.name}"): port range conflicts with ${other.name} (unit "${owner}")`,
        );
      }
    }
    const before = context.ports.get(range.name) ?? [];
    let after = [...new Set([...before, ...endpoints])];
    if (verb === 'close') {
      const open = before.includes(ALL_ENDPOINTS) ? bindings(context) : before;
      after = endpoints.includes(ALL_ENDPOINTS) ? [] : open.filter((name) => !endpoints.includes(name));
    }
    const ports = new Map(context.ports).set(range.name, after.sort());
    if (after.length === 0) ports.delete(range.name);
    context.ports = ports;
  };
  return {
    usage: '<port>[/<protocol>] or <from>-<to>[/<protocol>] or icmp',
    options: ['endpoints=', 'format='],
    maxArgs: 1,
    run,
  };
}

function networkGet(context: HookContext, call: Call): unknown {
  const binding = call.required(0, 'no arguments specified');
  if (call.value('r') !== undefined) call.relation(context);
  if (!bindings(context).includes(binding)) throw new ModelError(`no network config found for binding "${binding}"`);
  const { address, id } = context.world.machine(context.unit.machine);
  const egress = [`${address}/32`];
  const selectors = {
    'bind-address': address,
    'ingress-address': address,
    'primary-address': address,
    'egress-subnets': egress,
  };
  const selected = Object.entries(selectors).filter(([name]) => call.flag(name));
  if (selected.length > 0) return selected.length === 1 ? selected[0]?.[1] : new Map<string, unknown>(selected);
  const mac = `02:00:00:00:${Number(id).toString(16).padStart(4, '0').replace(/^../, '$&:')}`;
  const old = call.value('format') !== 'json';
  const entry = { hostname: '', value: address, cidr: context.world.state.settings.network, ...(old && { address }) };
  const device = { 'mac-address': mac, 'interface-name': 'eth0', addresses: [entry] };
  return {
    'bind-addresses': [{ ...device, ...(old && { macaddress: mac, interfacename: 'eth0' }) }],
    'egress-subnets': egress,
    'ingress-addresses': [address],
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
      return world.machine(unit.machine).address;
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

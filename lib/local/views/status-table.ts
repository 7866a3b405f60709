import type { ModelStatus, UnitStatus } from './status.js';
import { table } from './table.js';

type NamedUnit = [name: string, unit: UnitStatus];

function unitRow([name, unit]: NamedUnit, indent: string): string[] {
  const { 'workload-status': workload, 'juju-status': agent } = unit;
  const running = agent.current === 'executing' && /^running (?:action (\S+)|(\S+) hook)/.exec(agent.message ?? '');
  const doing = running ? (running[1] ?? running[2]) : undefined;
  // Juju names the running hook only when it is one of the few that change the workload.
  const prefix = doing && !/-relation-|^update-status$/.test(doing) ? `(${doing}) ` : '';
  return [
    `${indent}${name}${unit.leader ? '*' : ''}`,
    workload.current,
    agent.current,
    unit.machine ?? '',
    unit['public-address'] ?? '',
    unit['open-ports']?.join(',') ?? '',
    prefix + (workload.message ?? ''),
  ];
}

function applicationRows({ applications }: ModelStatus, units: readonly NamedUnit[]): string[][] {
  return Object.entries(applications).map(([name, application]) => {
    const own = units.filter(([unit]) => unit.startsWith(`${name}/`));
    const running = own.filter(([, unit]) => unit['juju-status'].current !== 'allocating').length;
    const scale = running === own.length ? String(running) : `${running}/${own.length}`;
    const { current, message = '' } = application['application-status'];
    return [
      name,
      application.version ?? '',
      current,
      scale,
      application['charm-name'],
      '',
      String(application['charm-rev']),
      application.exposed ? 'yes' : 'no',
      message,
    ];
  });
}

function machineRows({ machines }: ModelStatus): string[][] {
  return Object.entries(machines).map(([id, machine]) => [
    id,
    machine['juju-status'].current,
    machine['dns-name'] ?? '',
    machine['instance-id'],
    `${machine.base.name}@${machine.base.channel}`,
    '',
    machine['machine-status'].message ?? '',
  ]);
}

function saasRows({ 'application-endpoints': saas = {} }: ModelStatus): string[][] {
  return Object.entries(saas).map(([name, { url, 'application-status': status }]) => [
    name,
    status.current,
    ...url.split(':'),
  ]);
}

function offerRows({ offers = {}, applications }: ModelStatus): string[][] {
  return Object.entries(offers).flatMap(([name, offer]) => {
    const { 'charm-name': charm = '', 'charm-rev': revision = '' } = applications[offer.application] ?? {};
    const connected = `${offer['active-connected-count'] ?? 0}/${offer['total-connected-count'] ?? 0}`;
    const about = [name, offer.application, charm, String(revision), connected];
    return Object.entries(offer.endpoints).map(([endpoint, { interface: protocol, role }], index) => {
      return [...about.map((cell) => (index === 0 ? cell : '')), endpoint, protocol, role];
    });
  });
}

export function statusTable(status: ModelStatus, relations: string[][]): string {
  const { name, controller, cloud, region, version, sla } = status.model;
  const principals = Object.values(status.applications).flatMap(({ units = {} }) => Object.entries(units));
  const subordinatesOf = ([, { subordinates = {} }]: NamedUnit): NamedUnit[] => Object.entries(subordinates);
  const sections: [string[], string[][]][] = [
    [
      ['Model', 'Controller', 'Cloud/Region', 'Version', 'SLA', 'Timestamp'],
      [[name, controller, `${cloud}/${region}`, version, sla, status.controller.timestamp]],
    ],
    [['SAAS', 'Status', 'Store', 'URL'], saasRows(status)],
    [
      ['App', 'Version', 'Status', 'Scale', 'Charm', 'Channel', 'Rev', 'Exposed', 'Message'],
      applicationRows(status, [...principals, ...principals.flatMap(subordinatesOf)]),
    ],
    [
      ['Unit', 'Workload', 'Agent', 'Machine', 'Public address', 'Ports', 'Message'],
      principals.flatMap((unit) => [unitRow(unit, ''), ...subordinatesOf(unit).map((other) => unitRow(other, '  '))]),
    ],
    [['Machine', 'State', 'Address', 'Inst id', 'Base', 'AZ', 'Message'], machineRows(status)],
    [['Offer', 'Application', 'Charm', 'Rev', 'Connected', 'Endpoint', 'Interface', 'Role'], offerRows(status)],
    [['Integration provider', 'Requirer', 'Interface', 'Type', 'Message'], relations],
  ];
  return sections.flatMap(([heading, rows]) => (rows.length > 0 ? table([heading, ...rows]) : [])).join('\n');
}

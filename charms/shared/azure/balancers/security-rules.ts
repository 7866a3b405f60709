// A public Standard load balancer passes nothing until a security group allows it.
// https://github.com/MicrosoftDocs/azure-docs/blob/main/articles/load-balancer/load-balancer-overview.md#securebydefault
import { isDeepStrictEqual } from 'node:util';
import { AzureFailure } from '../failure.js';
import { sameName } from '../names.js';
import { describe, type NetworkApi, type Resource } from './api.js';

/**
 * Juju's rules begin at 100 and 200, and those of Kubernetes' Services at 500.
 * https://github.com/juju/juju/blob/3.6/provider/azure/networking.go
 */
const PRIORITIES = Array.from({ length: 200 }, (_, index) => 300 + index);

type Rule = Resource<{ priority?: number; direction?: string } & Record<string, unknown>>;

export interface Opening {
  protocol: string;
  addresses: string[];
  ports: number[];
}

const ruleName = (balancer: string): string => `${balancer}-allow`;

/** The Python charm made a rule for each backend and port. */
function belongsTo(balancer: string, { name = '' }: Rule): boolean {
  return sameName(name.replace(/-(allow|(\d+\.){3}\d+-\d+)$/, ''), balancer);
}

async function rulesOf(api: NetworkApi, securityGroup: string): Promise<Rule[] | undefined> {
  const found = await api.findAtRest<{ securityRules?: Rule[] }>(securityGroup);
  return found && (found.properties.securityRules ?? []);
}

function freePriority(rules: Rule[], securityGroup: string): number {
  const inbound = rules.filter(({ properties }) => properties.direction === 'Inbound');
  const free = PRIORITIES.find((priority) => inbound.every(({ properties }) => properties.priority !== priority));
  if (free !== undefined) return free;
  throw new AzureFailure('invalid', `the security group ${describe(securityGroup)} has no free priority`, {
    remedy: 'free one from 300 to 499',
  });
}

/** Rules are written one by one, since Juju and Kubernetes write to the same group. */
export async function openPorts(
  api: NetworkApi,
  securityGroup: string,
  balancer: string,
  { protocol, addresses, ports }: Opening,
): Promise<void> {
  const rules = await rulesOf(api, securityGroup);
  if (!rules) throw new AzureFailure('missing', `there is no security group ${describe(securityGroup)}`);
  const name = ruleName(balancer);
  const current = rules.find((rule) => sameName(rule.name ?? '', name));
  const properties = {
    access: 'Allow',
    direction: 'Inbound',
    protocol,
    sourceAddressPrefix: '*',
    sourcePortRange: '*',
    destinationAddressPrefixes: addresses.toSorted(),
    destinationPortRanges: ports.map(String).sort(),
    priority: current?.properties.priority ?? freePriority(rules, securityGroup),
  };
  const inOrder = (value: unknown): unknown => (Array.isArray(value) ? value.toSorted() : value);
  const isRight = Object.entries(properties).every(([key, value]) =>
    isDeepStrictEqual(inOrder(current?.properties[key]), value),
  );
  if (!isRight || current?.properties.provisioningState === 'Failed') {
    await api.put(`${securityGroup}/securityRules/${name}`, { properties });
  }
  for (const rule of rules) {
    if (rule !== current && belongsTo(balancer, rule)) await api.remove(`${securityGroup}/securityRules/${rule.name}`);
  }
}

export async function closePorts(api: NetworkApi, securityGroup: string, balancer: string): Promise<void> {
  for (const rule of (await rulesOf(api, securityGroup)) ?? []) {
    if (belongsTo(balancer, rule)) await api.remove(`${securityGroup}/securityRules/${rule.name}`);
  }
}

import { blocked, digest, refuse, type Config, type Stop } from 'charmkit';
import { nameInId, nameProblem, type NameKind } from '../../shared/azure/names.js';
import type { Missing, NetworkNames } from '../../shared/azure/network.js';
import { declaration, type Declared } from './declaration.js';

const OPTIONS = {
  vnetResourceGroup: ['vnetResourceGroup', 'resource group'],
  vnetName: ['vnetName', 'virtual network'],
  subnetName: ['subnetName', 'subnet'],
  securityGroupResourceGroup: ['vnetSecurityGroupResourceGroup', 'resource group'],
  securityGroupName: ['vnetSecurityGroup', 'security group'],
} as const satisfies Record<keyof NetworkNames, [keyof Config<Declared>, NameKind]>;

const command = (application: string, option: string, value = '<name>'): string =>
  `juju config ${application} ${option}=${/[()]/.test(value) ? `'${value}'` : value}`;

export function readNames(config: Config<Declared>, application: string): NetworkNames | Stop {
  const names: Record<string, string> = {};
  for (const [key, [option, kind]] of Object.entries(OPTIONS)) {
    const value = config[option].trim() || String(declaration.config[option].default);
    names[key] = value;
    const rule = value === '' ? undefined : nameProblem(kind, value);
    if (rule === undefined) continue;
    const alone = nameInId(kind, value);
    return refuse({
      option,
      value,
      rule: alone ? 'that is a resource id' : rule,
      remedy: `${alone ? 'give the name alone' : 'set another with'}: ${command(application, option, alone)}`,
    });
  }
  return names as NetworkNames;
}

/** Equal for names that Azure takes for the same. */
export function namesDigest(names: NetworkNames): string {
  return digest(Object.fromEntries(Object.entries(names).map(([key, name]) => [key, name.toLowerCase()])));
}

export function refuseMissing(problem: Missing, names: NetworkNames, application: string): Stop {
  const { missing, lookedIn, nearest, foundIn } = problem;
  const [option, kind] = OPTIONS[missing];
  const value = names[missing];
  const [groupOption] = OPTIONS.securityGroupResourceGroup;
  if (foundIn) {
    const given = names.securityGroupResourceGroup;
    return blocked(
      `${groupOption} is ${given ? `"${given}"` : 'empty'}, so security group ${value} was looked for in ${lookedIn}, ` +
        `but it is in ${foundIn}; set: ${command(application, groupOption, foundIn)}`,
    );
  }
  const hint = nearest.length > 0 ? ` (nearest: ${nearest.join(', ')})` : '';
  const remedy = `create it, or set another with: ${command(application, option)}`;
  return refuse({ option, value, rule: `${lookedIn} has no such ${kind}${hint}`, remedy });
}

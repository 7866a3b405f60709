import { canonicalJson, isStop, refuse, schema, template, type FilePlan, type Stop } from 'charmkit';
import { readConfigMap, type ConfigMap } from './extra-config.js';
import { cloudConfigPath } from './paths.js';

const OPTION = 'cloud-config-extra';
export const SECRET_KEYS = ['aadClientSecret', 'aadClientCertPassword'];

/** Keys that follow an option of the integrator. Set here, they would stop following it without a word. */
const INTEGRATOR_OPTIONS = new Map([
  ['vnetname', 'vnetName'],
  ['vnetresourcegroup', 'vnetResourceGroup'],
  ['subnetname', 'subnetName'],
  ['securitygroupname', 'vnetSecurityGroup'],
  ['securitygroupresourcegroup', 'vnetSecurityGroupResourceGroup'],
  ...SECRET_KEYS.map((key): [string, string] => [key.toLowerCase(), 'credentials']),
]);

const name = schema.string({ minLength: 1 });
const render = template<{ config: ConfigMap }>(import.meta.url, './templates/cloud-config.conf.hbs', {
  format: 'json',
  output: schema.object(
    { vnetName: name, vnetResourceGroup: name, subnetName: name, securityGroupName: name },
    { additionalProperties: true },
  ),
});

export function readCloudConfigExtra(text: string): ConfigMap | Stop {
  const read = readConfigMap(OPTION, text, 'loadBalancerName: k8s');
  if (isStop(read)) return read;
  for (const key of Object.keys(read.map)) {
    const option = INTEGRATOR_OPTIONS.get(key.toLowerCase());
    const remedy = `take it out, and set ${option} on azure-integrator`;
    if (option) return refuse({ option: OPTION, rule: `${key} comes from azure-integrator`, remedy });
  }
  return read.map;
}

/** The providers match keys in any letter case, so an extra key replaces ours however it is spelt. */
export function cloudConfigText(base: ConfigMap, extra: ConfigMap): string {
  const spelling = new Map(Object.keys(base).map((key) => [key.toLowerCase(), key]));
  const added = Object.keys(extra)
    .sort()
    .map((key) => [spelling.get(key.toLowerCase()) ?? key, sorted(extra[key])]);
  return render({ config: { ...base, ...(Object.fromEntries(added) as ConfigMap) } });
}

/** Settings come back from storage with their keys sorted, and must give the same text then. */
const sorted = (value: unknown): unknown => JSON.parse(canonicalJson(value));

export function cloudConfigFile(snap: string, content: string): FilePlan {
  return { path: cloudConfigPath(snap), content, secret: SECRET_KEYS };
}

import * as azure from '../../../lib/local/azure/index.js';
import type { CharmName, Command } from './stage.js';

export function deploy(charm: CharmName, size?: { units: number; channel: string }): Command {
  // The soak would add 20 s for each application to each change, and this cluster has no workloads to watch.
  // Nor has it any use for two add-ons, which are only placeholders on these machines.
  const addons = charm === 'kubernetes-control-plane' && { 'enable-metrics': 'false', 'azure-disk': 'false' };
  const config = size && { channel: size.channel, 'rollout-soak': '0s', ...addons };
  const options = Object.entries(config ?? {}).flatMap(([name, value]) => ['--config', `${name}=${value}`]);
  const flags = size ? ['-n', String(size.units), ...options] : [];
  return {
    args: ['deploy', `./build/${charm}.charm`, ...flags],
    simulate: ({ model }, charms) => model.deploy(charms[charm], size && { units: size.units, config }),
  };
}

export function trust(application: string): Command {
  return { args: ['trust', application], simulate: ({ model }) => model.trust(application) };
}

export function relate(a: string, b: string): Command {
  return { args: ['relate', a, b], simulate: ({ model }) => model.relate(a, b) };
}

export function config(application: string, option: string, value: string): Command {
  return {
    args: ['config', application, `${option}=${value}`],
    simulate: ({ model }) => model.config(application, { [option]: value }),
  };
}

export const wait: Command = { args: ['wait'], simulate: ({ model }) => model.settle() };

export function createSubnet(path: string, prefix: string): Command {
  return {
    args: ['azure', 'create-subnet', path, '--prefix', prefix],
    simulate: (cloud) => azure.createSubnet(cloud.azure, path, prefix),
  };
}

export function deleteSubnet(path: string): Command {
  return { args: ['azure', 'delete-subnet', path], simulate: (cloud) => azure.deleteSubnet(cloud.azure, path) };
}

import { canonicalJson, programCommand, schema, template } from 'charmkit';
import type { FilePlan, ServicePlan, SnapPlan } from 'charmkit';
import { cloudConfigFile } from '../cloud-config.js';
import { mergeLayers, yieldingTo, type ConfigLayer, type LayeredConfig } from '../config/layers.js';
import { programCheck } from '../config/trial.js';
import type { ConfigMap } from '../extra-config.js';
import {
  cloudFlags,
  flagValue,
  mergeFlags,
  ownFlags,
  snapArgs,
  type Component,
  type Flag,
  type FlagLayer,
  type FlagValues,
} from '../flags/index.js';
import { CHARM } from '../flags/types.js';
import { cloudConfigPath } from '../paths.js';
import type { Channel } from '../version.js';

/** The flags and the config file that one Kubernetes program is given, each with where it came from. */
export interface ComponentSetup {
  component: Component;
  flags: readonly Flag[];
  config?: LayeredConfig;
}

/** One program's share of a plan. */
export interface ComponentPlan {
  packages?: readonly string[];
  snaps?: readonly SnapPlan[];
  files?: readonly FilePlan[];
  services?: readonly ServicePlan[];
  restartsOnShared?: readonly string[];
  components?: readonly ComponentSetup[];
}

/** What each of the five Kubernetes programs is given. */
export interface Launch {
  channel: Channel;
  /** `config` is the text of `cloud-config.conf`, when Azure is related. */
  cloud: { config?: string; external: boolean };
  /** The operator's flags. Later layers win. */
  extraFlags?: readonly FlagLayer[];
  /** The operator's keys for the config file. Later layers win. */
  extraConfig?: readonly ConfigLayer[];
  after: readonly string[];
  /** For a program of which other units run copies. */
  spare?: ServicePlan['spare'];
}

const CLASSIC = ['kubelet', 'kube-proxy', 'kubectl'];
const READS_CLOUD_CONFIG = ['kubelet', 'kube-controller-manager'];

const text = { format: 'text', output: schema.string({ pattern: '^\\[Unit\\]\\n' }) } as const;
const dropIn = template<{ before: readonly string[] }>(import.meta.url, '../templates/always-restart.conf.hbs', text);
const unit = template<{ description: string; command: string; settings: readonly string[] }>(
  import.meta.url,
  '../templates/daemon.service.hbs',
  text,
);

export const serviceOf = (component: Component): string => `snap.${component}.daemon`;

export const dropInPath = (component: Component): string =>
  `/etc/systemd/system/${serviceOf(component)}.service.d/always-restart.conf`;

export function snapOf(name: string, channel: Channel): SnapPlan {
  // A daemon must not start before it has its flags: with its defaults, a kubelet lets anyone start containers.
  return { name, channel: channel.name, classic: CLASSIC.includes(name), start: 'when-planned' };
}

/** JSON is YAML too. The keys are sorted, so that equal settings give equal text. */
export function configFile(path: string, config: object): FilePlan {
  return { path, content: `${JSON.stringify(JSON.parse(canonicalJson(config)), null, 2)}\n` };
}

/** klog begins a fatal line with `F` and the date, and an error with `E`. See https://github.com/kubernetes/klog. */
const ERROR_PATTERNS = [/^(Error:|F\d{4} |panic:)|command failed|fatal/i, /^E\d{4} |error|fail|cannot|invalid/i];

interface SnapDaemon {
  flags: FlagValues;
  /** The charm's own keys for the file that `extraConfig` is merged into. */
  config?: { path: string; values: ConfigMap };
  files: readonly FilePlan[];
  /** Paths of files that it reads, and that are planned elsewhere. */
  shared: readonly string[];
  /** Commands that systemd runs before each start. They may fail. */
  before?: readonly string[];
  /** Comes after the trial of the flags and the config file. */
  check?: ServicePlan['check'];
  probes(flags: readonly Flag[]): Pick<ServicePlan, 'health' | 'verify' | 'stuckWhen'>;
}

export function snapDaemon(component: Component, launch: Launch, daemon: SnapDaemon): ComponentPlan {
  const { channel, cloud, extraFlags = [], extraConfig = [], after, spare } = launch;
  const name = serviceOf(component);
  const hasFile = cloud.config !== undefined && READS_CLOUD_CONFIG.includes(component);
  const cloudFiles = hasFile ? [cloudConfigFile(component, cloud.config ?? '')] : [];
  const configPath = hasFile ? cloudConfigPath(component) : undefined;
  const flags = mergeFlags([
    yieldingTo(extraConfig, ownFlags(daemon.flags)),
    cloudFlags(component, { minor: channel.minor, configPath, external: cloud.external }),
    ...extraFlags,
  ]);
  const config = daemon.config && {
    path: daemon.config.path,
    layers: [{ origin: CHARM, values: daemon.config.values }, ...extraConfig],
  };
  const files = [...daemon.files, ...(config ? [configFile(config.path, mergeLayers(config.layers))] : [])];
  const restartPolicy = { path: dropInPath(component), content: dropIn({ before: daemon.before ?? [] }) };
  const cloudFilesRead = cloudFiles.filter(({ path }) => path === flagValue(flags, 'cloud-config'));
  const read = [restartPolicy, ...files, ...cloudFilesRead];
  return {
    snaps: [{ ...snapOf(component, channel), options: { args: snapArgs(flags) } }],
    files: [restartPolicy, ...files, ...cloudFiles],
    services: [
      {
        name,
        snap: component,
        files: [...read.map(({ path }) => path), ...daemon.shared],
        after,
        errorPatterns: ERROR_PATTERNS,
        spare,
        check: async (machine) => (await programCheck(component, flags, config)(machine)) ?? daemon.check?.(machine),
        ...daemon.probes(flags),
      },
    ],
    restartsOnShared: cloudFilesRead.length > 0 ? [name] : [],
    components: [{ component, flags, config }],
  };
}

export function unitFile(
  name: string,
  description: string,
  command: string,
  settings: readonly string[] = [],
): FilePlan {
  return { path: `/etc/systemd/system/${name}.service`, content: unit({ description, command, settings }) };
}

interface Helper extends Pick<ServicePlan, 'name' | 'health' | 'after'> {
  program: string;
  nodeFlags?: readonly string[];
  description: string;
  /** The program reads it again when it changes, so no change to it needs a restart. */
  config: { path: string; content: string };
}

/** One of the charm's own Node programs, as a service. */
export function helperDaemon({ description, config, nodeFlags = [], ...service }: Helper): ComponentPlan {
  const [node, script] = programCommand(service.program);
  const file = unitFile(service.name, description, [node, ...nodeFlags, script, config.path].join(' '));
  return {
    files: [file, { ...config, secret: ['token', 'adminToken'], immediate: true }],
    services: [{ ...service, files: [file.path] }],
  };
}

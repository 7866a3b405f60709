// The control plane's options that have no effect in this setup.
import type { ComponentSetup } from '../../../shared/kubernetes/components/component.js';
import { mergeLayers } from '../../../shared/kubernetes/config/layers.js';
import { flagValue, LAST_IN_TREE_MINOR, type Component } from '../../../shared/kubernetes/flags/index.js';
import { PATHS } from '../../../shared/kubernetes/paths.js';
import { NODES_GROUP } from '../../../shared/kubernetes/tokens.js';
import { idleCloudConfig, type IdleOption } from '../../../shared/kube-node/options/idle.js';
import { idleBackupOptions } from '../backup/idle.js';
import { diskDriverNames, idleAddons } from '../addons/optional.js';
import type { Input } from '../types.js';

/** Each of these options works through one flag, which `api-extra-args` can replace or remove. */
function overriddenByFlags({ settings: { plane } }: Input, apiServer?: ComponentSetup): IdleOption[] {
  const given = apiServer?.flags;
  if (!given) return [];
  const needs: [option: string, flag: string, value: string | false | undefined][] = [
    ['allow-privileged', 'allow-privileged', String(plane.allowPrivileged)],
    ['authorization-mode', 'authorization-mode', plane.authorizationMode],
    ['audit-policy', 'audit-policy-file', plane.audit.policy && PATHS.auditPolicy],
    ['extra_sans', 'tls-cert-file', plane.extraNames.length > 0 && PATHS.serverCertificate],
    [
      'authn-webhook-endpoint',
      'authentication-token-webhook-config-file',
      plane.tokenEndpoint && PATHS.webhookKubeconfig,
    ],
  ];
  const replaced = needs.filter(([, flag, value]) => value && flagValue(given, flag) !== value);
  const idle = replaced.map(([option, flag]) => ({ option, reason: `api-extra-args overrides --${flag}` }));
  const hasAuditLog = flagValue(given, 'audit-log-path') || flagValue(given, 'audit-webhook-config-file');
  if (!plane.audit.policy || hasAuditLog || replaced.some(([option]) => option === 'audit-policy')) return idle;
  return [...idle, { option: 'audit-policy', reason: 'api-extra-args leaves no audit log' }];
}

function idleDns({ settings, facts }: Input, kubelet?: ComponentSetup): IdleOption[] {
  const { builtInDns, outsideDns, dns } = settings;
  const idle: IdleOption[] = [];
  if (builtInDns.provider !== 'none' && !facts.host.hasCni) {
    idle.push({ option: 'dns-provider', reason: 'there is no pod network' });
  }
  const inFile = kubelet?.config && mergeLayers(kubelet.config.layers).clusterDomain;
  const kubeletDomain = flagValue(kubelet?.flags ?? [], 'cluster-domain') ?? inFile ?? dns.domain;
  if (outsideDns && outsideDns.domain !== builtInDns.domain) {
    idle.push({ option: 'dns_domain', reason: `the related DNS gives pods ${outsideDns.domain}` });
  } else if (kubeletDomain !== dns.domain) {
    idle.push({ option: 'dns_domain', reason: "the kubelet's options override it" });
  }
  return idle;
}

function idleOnPythonWorkers({ settings: { clusterKubelet }, facts }: Input): IdleOption[] {
  const worker = facts.clients?.requests.find(({ group, node }) => group === NODES_GROUP && !node);
  if (!worker || !clusterKubelet) return [];
  const { flags, config } = clusterKubelet;
  const options = [flags.edits.length > 0 && flags.origin, Object.keys(config.values).length > 0 && config.origin];
  return options.flatMap((option) => (option ? { option, reason: `on ${worker.unit}, a Python worker` } : []));
}

export function idleOptions(input: Input, components: readonly ComponentSetup[]): IdleOption[] {
  const { settings } = input;
  const setupOf = (name: Component): ComponentSetup | undefined => components.find((each) => each.component === name);
  const hasCloudController =
    settings.azure !== undefined && !settings.externalCloud && settings.channel.minor > LAST_IN_TREE_MINOR;
  return [
    ...idleCloudConfig(settings, components, hasCloudController || diskDriverNames(input).length > 0),
    ...overriddenByFlags(input, setupOf('kube-apiserver')),
    ...idleDns(input, setupOf('kubelet')),
    ...idleAddons(input),
    ...idleOnPythonWorkers(input),
    ...idleBackupOptions(input),
  ];
}

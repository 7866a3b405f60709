import { digest, type Context, type Publication, type Step } from 'charmkit';
import { cloudConfig, readInstance, type Instance, type Login } from '../azure/index.js';
import { azureClient, type AzureSettings, type KubernetesUnit } from '../interfaces/azure-integration.js';
import { cloudConfigText } from '../kubernetes/cloud-config.js';
import type { ConfigMap } from '../kubernetes/extra-config.js';
import { machineRecord } from '../kubernetes/records.js';
import type { NodeDeclaration } from './declaration.js';
import type { Host } from './host.js';
import { preparation, type Part } from './parts.js';

interface AzureAccess {
  vm: Instance;
  login: Login;
}

/** The last VM and login. With them the last good settings can still be rendered while the relation has no data. */
const lastAccess = machineRecord<AzureAccess>('azure');

/** No hook tells when the instance metadata answers, or when a secret is granted. */
const POLL_SECONDS = { metadata: 60, grant: 10 };

/** The settings that `cloud-config.conf` is made from. */
export interface CloudSettings {
  azure?: AzureSettings;
  cloudConfigExtra: ConfigMap;
}

export interface AzureFacts {
  related: boolean;
  /** What a related unit still waits for, if it has no `access`. */
  missing: string;
  request?: Publication;
  secrets: readonly string[];
  pollSeconds?: number;
  /** What the integrator says now. */
  offered?: AzureSettings;
  access?: AzureAccess;
  /** Of the subnet in `offered`; empty when the integrator did not say. */
  subnetPrefixes: readonly string[];
}

export async function observeAzure(
  context: Context<NodeDeclaration>,
  role: KubernetesUnit['role'],
  clusterTag: string | undefined,
): Promise<AzureFacts> {
  const [relation] = context.relations.azure;
  const known = lastAccess.read(context.machine);
  if (known?.login.clientSecret) context.conceal(known.login.clientSecret);
  const missing = `waiting for ${relation?.application || 'azure-integrator'} to send the Azure settings`;
  const facts = { related: relation !== undefined, missing, access: known, secrets: [], subnetPrefixes: [] };
  if (!relation || clusterTag === undefined) return facts;

  const vm = known?.vm ?? (await readInstance(context.machine));
  if ('problem' in vm) return { ...facts, missing: `waiting for this machine's identity: ${vm.problem}` };
  const unit = { role, vm, clusterTag, modelUuid: context.model.uuid };
  const { request, secrets, answer } = azureClient(relation, context.secrets, unit);
  if (!answer) return { ...facts, request };
  const { served, servedSecret } = answer;
  if (!(served || known || (servedSecret && context.secrets.latest(servedSecret))))
    return { ...facts, request, pollSeconds: servedSecret ? POLL_SECONDS.grant : undefined };
  const { settings: offered, login, subnetPrefixes } = answer;
  return { ...facts, request, secrets, offered, subnetPrefixes, access: { vm, login } };
}

export function azureSettingsOf(azure: AzureFacts, previous: CloudSettings | undefined): AzureSettings | undefined {
  return azure.related ? (azure.offered ?? previous?.azure) : undefined;
}

/** For `rollout.shared`: the integrator expects its settings back under this name. */
export function sharedSettings(settings: CloudSettings | undefined): Record<string, unknown> {
  return settings?.azure ? { 'azure-integrator': settings.azure } : {};
}

/** For `rollout.mustMatch`. Azure's names ignore letter case, and two integrators may log in differently. */
export function sharedNetwork(settings: CloudSettings | undefined): Record<string, string> | undefined {
  const network = settings?.azure?.network;
  return network && Object.fromEntries(Object.entries(network).map(([key, name]) => [key, name.toLowerCase()]));
}

/**
 * The text of `cloud-config.conf`, if there is to be one; undefined while its readers must wait.
 * A Node that registers before Azure has answered would have to be restarted at once, so a first start waits too.
 */
export function cloudOf(settings: CloudSettings, azure: AzureFacts, host: Host): { config?: string } | undefined {
  if (!azure.access) return azure.related && (settings.azure || !host.hasKubelet) ? undefined : {};
  if (!settings.azure) return {};
  const base = cloudConfig(azure.access.vm, settings.azure.network, azure.access.login);
  return { config: cloudConfigText(base, settings.cloudConfigExtra) };
}

export function azurePart(settings: CloudSettings, azure: AzureFacts): Part<NodeDeclaration> {
  const access = azure.related || settings.azure ? azure.access : undefined;
  const remember: Step<NodeDeclaration> = {
    name: 'azure-login',
    inputs: access ? digest(access) : null,
    run: async ({ machine }) => (access ? lastAccess.write(machine, access) : lastAccess.remove(machine)),
  };
  return {
    steps: azure.access ? [remember] : [],
    ...preparation({ publish: azure.request ? [azure.request] : [] }),
    acceptSecrets: azure.secrets,
    waiting: azure.related && !azure.offered ? [azure.missing] : [],
    wakeAfter: azure.related && !azure.request && !azure.access ? POLL_SECONDS.metadata : azure.pollSeconds,
  };
}

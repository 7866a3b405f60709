// Bring-up goes: etcd and the token webhook, the API server, the tokens, and then all that use them.
import { digest, keepTrying, type Stop, type FilePlan, type Probe } from 'charmkit';
import { combineParts } from '../../shared/kube-node/parts.js';
import {
  apiServer,
  KUBELET_ACCESS,
  tokenWebhook,
  WEBHOOK_SERVICE,
} from '../../shared/kubernetes/components/api-server.js';
import { serviceOf } from '../../shared/kubernetes/components/component.js';
import { controllerManager, scheduler } from '../../shared/kubernetes/components/controllers.js';
import { encryptionFile } from '../../shared/kubernetes/encryption.js';
import { LOCAL_ETCD } from '../../shared/kubernetes/etcd.js';
import { flagValue, mergeFlags, type FlagLayer } from '../../shared/kubernetes/flags/index.js';
import { kubeconfigFile } from '../../shared/kubernetes/kubeconfig.js';
import { PATHS } from '../../shared/kubernetes/paths.js';
import { allocatorFlags } from '../../shared/kubernetes/service-range/stages.js';
import * as tokens from '../../shared/kubernetes/tokens.js';
import { cloudOf } from '../../shared/kube-node/azure.js';
import { nodeServices, servingFiles } from '../../shared/kube-node/plan.js';
import type { Certificates } from './certificates.js';
import { copiesOf, spareCopy, type Program } from './copies.js';
import type { ControlPlane } from './declaration.js';
import { ETCD_READY } from './etcd/plan.js';
import { accessOf, adminApi, etcdCaBundle, type ClusterIdentity } from './identity.js';
import { ownNodePart } from './nodes.js';
import { borrowedKeys } from './rotation/borrowed.js';
import { ACCESS_READY, RECHECK_SECONDS } from './steps.js';
import type { ControlPlanePart, Input, StepContext } from './types.js';

/** What a take-over changes about the API server. */
export interface ApiAmendments {
  /** The file that the Python charm's Secrets were encrypted with. */
  encryptionConfig?: FilePlan;
  /** Stores the unit's tokens before its turn and after these steps, through the API server that already runs. */
  tokensAheadAfter?: readonly string[];
}

const nodeIdentity = ({ unit, facts }: Input): tokens.Identity =>
  tokens.unitIdentity(unit.name, tokens.nodeUser(facts.host.nodeName), tokens.NODES_GROUP);

function grantAccess(context: StepContext, identity: ClusterIdentity, users: tokens.Identity[]): Promise<Stop | void> {
  const api = adminApi(context.machine, identity);
  return keepTrying(context, 3, async () => {
    let failure = await tokens.createMissing(api, KUBELET_ACCESS);
    for (const seed of identity.acceptedSeeds)
      for (const user of users) failure ??= await tokens.createToken(api, seed, user);
    return failure && `waiting to store this unit's tokens: ${failure.message}`;
  });
}

export function apiPart(
  input: Input,
  address: string,
  identity: ClusterIdentity,
  certificates: Certificates,
  { encryptionConfig, tokensAheadAfter }: ApiAmendments,
): ControlPlanePart {
  const { settings } = input;
  const admin = accessOf(identity, tokens.ADMIN);
  const relatedEtcd = input.facts.providers.store?.access;
  const users = [tokens.CONTROLLER_MANAGER, tokens.SCHEDULER, tokens.PROXY, nodeIdentity(input)];
  const launch = {
    channel: settings.channel,
    cloud: { external: settings.externalCloud },
    extraFlags: [allocatorFlags(settings.serviceNetwork, settings.channel.minor), settings.apiFlags],
    after: relatedEtcd ? [WEBHOOK_SERVICE] : [ETCD_READY, WEBHOOK_SERVICE],
    spare: spareCopy('kube-apiserver', copiesOf(input, address, identity)),
  };
  // Without its webhook an API server accepts no token.
  const webhook = tokenWebhook(admin, settings.plane.tokenEndpoint);
  return combineParts<ControlPlane>(
    servingFiles(admin.ca, certificates.server),
    { files: [kubeconfigFile(PATHS.adminKubeconfig, admin)] },
    { ...webhook, services: webhook.services?.map((service) => ({ ...service, spare: launch.spare })) },
    apiServer(launch, {
      address,
      admin,
      serviceRanges: settings.serviceRanges,
      serviceAccountKey: identity.serviceAccountKey,
      client: certificates.client,
      etcd: relatedEtcd ?? { urls: [LOCAL_ETCD], ca: etcdCaBundle(identity), client: certificates.etcdClient },
      authorizationMode: settings.plane.authorizationMode,
      allowPrivileged: settings.plane.allowPrivileged,
      auditPolicy: settings.plane.audit.policy,
      encryptionConfig: encryptionConfig ?? encryptionFile([...identity.encryptionKeys, ...borrowedKeys(input)]),
    }),
    {
      steps: [
        {
          name: ACCESS_READY,
          inputs: [users, digest(identity.acceptedSeeds)],
          when: tokensAheadAfter && 'ahead',
          after: tokensAheadAfter ?? [serviceOf('kube-apiserver')],
          everySeconds: RECHECK_SECONDS,
          run: (context) => grantAccess(context, identity, users),
        },
      ],
    },
  );
}

/** The controller manager, the scheduler, and the unit's own Node. */
export function apiClientsPart(input: Input, address: string, identity: ClusterIdentity): ControlPlanePart {
  const { settings, facts } = input;
  const azure = cloudOf(settings, facts.azure, facts.host);
  if (!azure) return { waiting: [facts.azure.missing] };
  const launch = {
    channel: settings.channel,
    cloud: { ...azure, external: settings.externalCloud },
    after: [ACCESS_READY],
  };
  // With a bind-address of the operator's, the other units' copies may refuse this one though they work.
  const spare = (program: Program, flags: FlagLayer): Probe | undefined =>
    flagValue(mergeFlags([flags]), 'bind-address') ? undefined : spareCopy(program, copiesOf(input, address, identity));
  return combineParts<ControlPlane>(
    controllerManager(
      {
        ...launch,
        extraFlags: [settings.plane.managerFlags],
        spare: spare('kube-controller-manager', settings.plane.managerFlags),
      },
      {
        access: accessOf(identity, tokens.CONTROLLER_MANAGER),
        clusterName: facts.clusterName,
        podRanges: settings.flannelRange ?? settings.podRanges,
        allocatesRanges: settings.flannelRange !== undefined,
        serviceRanges: settings.serviceRanges,
      },
    ),
    scheduler(
      {
        ...launch,
        extraFlags: [settings.plane.schedulerFlags],
        spare: spare('kube-scheduler', settings.plane.schedulerFlags),
      },
      accessOf(identity, tokens.SCHEDULER),
    ),
    nodeServices(settings, facts, {
      address,
      kubelet: accessOf(identity, nodeIdentity(input)),
      proxy: accessOf(identity, tokens.PROXY),
      podTokenEpoch: identity.podTokenEpoch,
      cloud: launch.cloud,
      taints: settings.plane.taints,
      applied: input.applied,
      appliedTaints: input.applied.plane.taints,
      after: launch.after,
    }),
    ownNodePart(input, identity),
  );
}

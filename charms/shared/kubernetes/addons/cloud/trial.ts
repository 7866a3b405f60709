// cloud-controller-manager is healthy whatever its config says, and reads it only on winning the lease. So a release is
// first run as one pod with no election, port, controller or rights: it loads the config and finds nothing to start.
import { blocked, type Stop } from 'charmkit';
import { pathOf, refOf, type KubeObject } from '../../api.js';
import { NAMESPACE } from '../manifest.js';
import { PODS, SECRETS, titleOf, type Pod, type PodBody } from '../objects.js';
import { exitText, podTrouble } from '../readiness.js';
import { must, notYet, type Cluster } from '../cluster.js';
import { controllerManagerAt, releaseId, type CloudControllers } from './manifests.js';

/** Before a unit writes a change, or before the leader rolls the pods. The two may be under way at once. */
export type Occasion = 'turn' | 'roll';

const TRIAL_LABEL = 'charmkit/cloud-trial';
/** Without `*`, the list of controllers enables none. */
const TRIAL_FLAGS = { '--leader-elect': 'false', '--controllers': '-cloud-node' };
/** It logs this for each controller, after the config is loaded and Azure has answered. */
const LOADED = /" is disabled/;

function trialObjects(cloud: CloudControllers, occasion: Occasion, nodeName: string): [KubeObject, KubeObject] {
  const name = `cloud-config-trial-${occasion}-${releaseId(cloud).slice(0, 10)}`;
  const metadata = { name, namespace: NAMESPACE, labels: { [TRIAL_LABEL]: occasion } };
  const { secret, deployment } = controllerManagerAt(cloud, { name, secret: name, port: 0 });
  const { spec } = deployment.spec.template;
  const containers = spec.containers.map((container) => ({
    ...container,
    args: [
      ...(container.args ?? []).filter((arg) => !(arg.split('=')[0]! in TRIAL_FLAGS)),
      ...Object.entries(TRIAL_FLAGS).map((flag) => flag.join('=')),
    ],
    // With requests, a critical pod would evict another from a Node that is full.
    resources: undefined,
  }));
  const pod = { ...spec, containers, nodeName, serviceAccountName: 'default', terminationGracePeriodSeconds: 0 };
  return [
    { ...secret, metadata },
    { ...PODS, metadata, spec: pod },
  ];
}

export async function endTrials({ api }: Cluster, occasion: Occasion): Promise<void> {
  const labelSelector = `${TRIAL_LABEL}=${occasion}`;
  for (const kind of [PODS, SECRETS]) {
    const objects = must(await api.list({ ...kind, namespace: NAMESPACE }, { labelSelector }), 'list the trials');
    for (const object of objects) must(await api.delete(refOf(object)), `delete ${titleOf(object)}`);
  }
}

async function verdictOn({ api, clock }: Cluster, pod: Pod, occasion: Occasion): Promise<Stop | undefined> {
  const [container] = pod.status?.containerStatuses ?? [];
  const log = container?.state?.running && (await api.call('GET', `${pathOf(refOf(pod))}/log`));
  if (log?.ok && LOADED.test(String(log.value))) return undefined;
  const exit = container?.state?.terminated ?? container?.lastState?.terminated;
  if (exit) return blocked(`a trial of cloud-controller-manager ${exitText(exit)}`);
  const { reason, lasting } = podTrouble(pod, clock.agesOf(`trial ${occasion}`, [pod.metadata.uid ?? ''])[0]);
  const running = log?.ok ? 'it has not loaded cloud-config.conf' : `its log cannot be read: ${log?.message}`;
  // A block would halt the change until an operator retries, though the kubelet pulls again by itself. A turn that has
  // waited too long is tried again later.
  const awaitsRegistry = occasion === 'turn' && container?.state?.waiting?.reason === 'ImagePullBackOff';
  return (lasting && !awaitsRegistry ? blocked : notYet)(
    `a trial of cloud-controller-manager has not passed (${log ? running : reason})`,
  );
}

/** Starts the trial, or looks at it again. Gives nothing once it has passed. The kubelet repeats one that fails. */
export async function tryRelease(
  cluster: Cluster,
  cloud: CloudControllers,
  occasion: Occasion,
  node: string,
): Promise<Stop | undefined> {
  const { api } = cluster;
  const [secret, wanted] = trialObjects(cloud, occasion, node);
  const pod = must(await api.get<PodBody>(refOf(wanted)), `read ${titleOf(wanted)}`);
  if (pod && pod.spec.nodeName === node) return verdictOn(cluster, pod, occasion);
  await endTrials(cluster, occasion);
  must(await api.apply(secret), `apply ${titleOf(secret)}`);
  must(await api.create(wanted), `create ${titleOf(wanted)}`);
  return notYet('starting a trial of cloud-controller-manager');
}

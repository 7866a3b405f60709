// The built-in container runtime.
import { blocked, digest, combine, type Step } from 'charmkit';
import { containerd, CONTAINERD_SERVICE, hasSandboxImage } from '../../kubernetes/components/containerd.js';
import type { NodeDeclaration } from '../declaration.js';
import { takesDefault } from '../editions.js';
import { holdPackages } from '../held-packages.js';
import type { Host } from '../host.js';
import type { Part } from '../parts.js';
import type { ClusterSettings, NodeSettings } from '../settings.js';
import { chosenDriver } from './cgroups.js';
import { lastLogin } from './login.js';

type NodePart = Part<NodeDeclaration>;
type Settings = NodeSettings & ClusterSettings;

function usesProxy(settings: Settings): boolean {
  const { runtimeProxy } = settings.pulls ?? {};
  return runtimeProxy ? runtimeProxy === 'juju' : takesDefault(settings, 'runtime-proxy');
}

/** Status messages on the newer defaults that a cluster of the first edition lacks, and how to get them. */
function advice(settings: Settings, { pulls }: Host): NodePart[] {
  const ignoresProxy = pulls.proxy && !usesProxy(settings) && !settings.pulls?.runtimeProxy;
  const disagrees = chosenDriver(settings)?.driver === 'systemd' && !settings.cgroupDriver;
  return [
    ignoresProxy ? { message: "containerd does not use the model's proxy, so set runtime-proxy to juju or none" } : {},
    disagrees
      ? { message: 'the kubelet has the systemd cgroup driver and containerd does not, so move to a new application' }
      : {},
  ];
}

export function containerdPart(settings: Settings, host: Host): NodePart {
  const { registrySecret } = settings.pulls ?? {};
  const login = registrySecret ? host.pulls.login : undefined;
  const runtime = {
    registry: settings.imageRegistry,
    inContainer: host.inContainer,
    systemdCgroups: settings.cgroupDriver === 'systemd',
    login,
    proxy: usesProxy(settings) ? host.pulls.proxy : undefined,
  };
  const remember: Step<NodeDeclaration> = {
    name: 'registry-login',
    inputs: login ? digest(login) : null,
    run: async ({ machine }) => (login ? lastLogin.write(machine, login) : lastLogin.remove(machine)),
  };
  // A turn checks this too, but a first start has no turn.
  const pull: Step<NodeDeclaration> = {
    name: 'pull-pause-image',
    inputs: runtime.registry,
    after: [CONTAINERD_SERVICE],
    unshared: true,
    async run({ machine }) {
      const problem = await hasSandboxImage(runtime)(machine);
      const remedy = "no pod can start; check image-registry, registry-credentials and the model's juju-https-proxy";
      return problem === undefined ? undefined : blocked(`${problem}, so ${remedy}`);
    },
  };
  return combine<NodeDeclaration>(
    containerd(runtime),
    { steps: [holdPackages('containerd')] },
    { steps: host.pulls.login ? [remember, pull] : [pull], acceptSecrets: registrySecret ? [registrySecret] : [] },
    ...advice(settings, host),
  );
}

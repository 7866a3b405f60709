// Options that are accepted, and that nothing acts on in this setup. The status names them.
import type { PlanInput, Step } from 'charmkit';
import { serviceOf, type ComponentSetup } from '../../kubernetes/components/component.js';
import { overriddenKeys } from '../../kubernetes/config/layers.js';
import { flagValue } from '../../kubernetes/flags/index.js';
import { chosenKeys, rejectedKey } from '../../kubernetes/sysctl.js';
import type { NodeDeclaration } from '../declaration.js';
import type { Part } from '../parts.js';
import type { NodeFacts, NodeSettings } from '../settings.js';

type Input = PlanInput<NodeDeclaration, NodeFacts, NodeSettings>;

export interface IdleOption {
  option: string;
  reason: string;
}

/** More would bury the rest of the status. `show-config` has every overridden key. */
const MAX_KEYS = 3;

/** `hasCloudController`: this application runs a cloud-controller-manager, which reads the file too. */
export function idleCloudConfig(
  { cloudConfigExtra, azure }: NodeSettings,
  components: readonly ComponentSetup[],
  hasCloudController = false,
): IdleOption[] {
  const isReadHere = components.some(({ flags }) => flagValue(flags, 'cloud-provider') === 'azure');
  if (Object.keys(cloudConfigExtra).length === 0 || isReadHere || hasCloudController) return [];
  const reason = azure ? 'no program of this application reads cloud-config.conf' : 'Azure is not related';
  return [{ option: 'cloud-config-extra', reason }];
}

function idleKeys(components: readonly ComponentSetup[]): IdleOption[] {
  return components
    .flatMap(({ config, flags }) => (config ? overriddenKeys(config, flags) : []))
    .slice(0, MAX_KEYS)
    .map(({ origin, key, flag }) => ({ option: `${key} in ${origin}`, reason: `--${flag} overrides it` }));
}

function idleProxy({ settings, facts }: Input): IdleOption[] {
  const isIdle = settings.pulls?.runtimeProxy === 'juju' && !facts.host.pulls.proxy;
  return isIdle ? [{ option: 'runtime-proxy', reason: 'the model has no proxy' }] : [];
}

/** Reports a kernel parameter that the kernel rejects. A turn would roll it back, but a first start has no turn. */
function sysctlPart({ settings, state }: Input): { steps: Step<NodeDeclaration>[]; idle: IdleOption[] } {
  const { sysctl } = settings.node;
  const keys = chosenKeys(sysctl);
  if (keys.length === 0) return { steps: [], idle: [] };
  const step: Step<NodeDeclaration> = {
    name: 'check-sysctl',
    inputs: sysctl,
    after: [serviceOf('kubelet')],
    unshared: true,
    run: async ({ machine, setState }) => setState({ rejectedSysctl: (await rejectedKey(machine, sysctl))?.key }),
  };
  const rejected = keys.filter((key) => key === state.rejectedSysctl);
  return {
    steps: [step],
    idle: rejected.map((key) => ({ option: `${key} in sysctl`, reason: 'the kernel rejects it' })),
  };
}

/** `own` are the idle options that only the calling charm knows about. */
export function idleOptionsPart(
  input: Input,
  components: readonly ComponentSetup[],
  own: readonly IdleOption[],
): Part<NodeDeclaration> {
  const { steps, idle: parameters } = sysctlPart(input);
  const idle = [...own, ...idleProxy(input), ...idleKeys(components), ...parameters].map(
    ({ option, reason }) => `${option} (${reason})`,
  );
  return { steps, message: idle.length > 0 ? `no effect: ${idle.join(', ')}` : undefined };
}

// The address by which the unit is reached from outside its network. On Azure no device of the machine has it.
import type { HandlerContext } from 'charmkit';
import { hostOf } from '../../shared/kubernetes/api-access.js';
import type { ControlPlane } from './declaration.js';

/**
 * For `install`, and for `config-changed`, which Juju runs whenever a machine's addresses change.
 * https://github.com/juju/juju/blob/3.6/worker/uniter/resolver.go
 */
export function notePublicAddress({
  tools,
  setState,
}: Pick<HandlerContext<ControlPlane, unknown, unknown>, 'tools' | 'setState'>): void {
  const publicAddress = hostOf(tools.unitAddress('public-address') ?? '');
  if (publicAddress) setState({ publicAddress });
}

// The address by which the unit is reached from outside its network. On Azure no device of the machine has it.
import { schema, type HandlerContext } from 'charmkit';
import { hostOf } from '../../shared/kubernetes/api-access.js';
import type { ControlPlane } from './declaration.js';

export const publicAddressState = {
  /** As Juju last gave it: an IP address or a host name. */
  publicAddress: schema.string(),
};

/** For `install`, and for `config-changed`, which Juju runs whenever a machine's addresses change. */
export function notePublicAddress({
  tools,
  setState,
}: Pick<HandlerContext<ControlPlane, unknown, unknown>, 'tools' | 'setState'>): void {
  const publicAddress = hostOf(tools.unitAddress('public-address') ?? '');
  if (publicAddress) setState({ publicAddress });
}

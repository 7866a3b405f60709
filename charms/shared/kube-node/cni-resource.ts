// The `cni-plugins` resource, which the Python charms have too.
import type { HandlerContext } from 'charmkit';
import { unpackPlugins } from '../kubernetes/cni-plugins.js';
import type { NodeDeclaration } from './declaration.js';

const NAME = 'cni-plugins';

export const cniResource = {
  [NAME]: {
    type: 'file',
    filename: 'cni-plugins.tar.gz',
    description:
      "CNI plugins to unpack into /opt/cni/bin. Without it, a machine that needs them gets Ubuntu's package.",
  },
};

/** For `install` and `upgrade-charm`, which is the hook that `juju attach-resource` causes. */
export async function unpackCniResource(
  context: Pick<HandlerContext<NodeDeclaration, unknown, unknown>, 'tools' | 'machine' | 'setState' | 'unit'>,
): Promise<void> {
  const archive = context.tools.resourceGet(NAME);
  // A failed download looks the same as a resource that was never attached, so an earlier problem stays in the state.
  if (archive === undefined) return;
  const reason = await unpackPlugins(context.machine, archive);
  const remedy = `run: juju attach-resource ${context.unit.application} ${NAME}=<a .tar.gz of the plugins>`;
  context.setState({ cniResourceProblem: reason && `the ${NAME} resource is not used: ${reason}; ${remedy}` });
}

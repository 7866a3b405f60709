import { option, schema, type Declaration } from 'charmkit';
import { cosAgent } from 'charmkit/interfaces';
import { azureIntegration } from '../interfaces/azure-integration.js';
import { containerdConfig } from './containerd/declaration.js';
import { extraFilesConfig } from './extra-files/declaration.js';
import { nodeOptionsConfig } from './options/declaration.js';
import { relatedDeclaration } from './related/declaration.js';

/** What both Kubernetes charms declare. */
export const nodeDeclaration = {
  // Juju refuses a refresh to a charm that lacks the machines' base.
  // https://github.com/juju/juju/blob/3.6/state/application.go
  bases: ['24.04', '22.04'],
  config: {
    channel: option.string({
      description:
        'The channel of the Kubernetes snaps: a minor version and a risk. Another minor version waits for the ' +
        'upgrade action.',
      default: '1.34/stable',
    }),
    ...nodeOptionsConfig,
    ...extraFilesConfig,
    ...relatedDeclaration.config,
    ...containerdConfig,
    'cloud-config-extra': option.string({
      description:
        "A YAML map of further keys for this application's cloud-config.conf, such as loadBalancerName. " +
        'The network and the credential are set on azure-integrator.',
      default: '',
    }),
  },
  provides: { ...relatedDeclaration.provides, 'cos-agent': { interface: cosAgent, optional: true } },
  requires: { azure: { interface: azureIntegration, limit: 1, optional: true }, ...relatedDeclaration.requires },
  state: {
    /** Names the phase of a rotation whose credentials this unit's programs run with. */
    rotationStamp: schema.string(),
    ...relatedDeclaration.state,
    /** The kubelet's version, set once it has been healthy. */
    kubeletVersion: schema.string(),
    /** Why the `cni-plugins` resource that is attached was not unpacked. */
    cniResourceProblem: schema.string(),
    /** A parameter of the `sysctl` option that this kernel does not take. */
    rejectedSysctl: schema.string(),
  },
} satisfies Partial<Declaration>;

export type NodeDeclaration = typeof nodeDeclaration;

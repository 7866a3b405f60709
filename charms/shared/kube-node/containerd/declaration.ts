import { option } from 'charmkit';

/** The options of the built-in containerd. */
export const containerdConfig = {
  'runtime-proxy': option.choice({
    description:
      "Whether the built-in containerd pulls images through the model's juju-http-proxy and juju-https-proxy: juju, " +
      'none, or auto (juju, unless the cluster was founded by a release without this option).',
    choices: ['auto', 'juju', 'none'],
    default: 'auto',
  }),
  'registry-credentials': option.secret({
    description:
      'A Juju secret with the endpoint, username and password of a private registry, for the built-in containerd. ' +
      'Every pod on these Nodes can then use its images.',
  }),
};

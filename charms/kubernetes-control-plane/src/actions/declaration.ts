import { schema, type Schema } from 'charmkit';

const name = (of: string): Schema<string> => schema.string({ description: `The ${of}'s name.` });
const server = schema.string({
  description:
    'Where the kubeconfig finds the API: a URL, or a host with or without a port. By default the load balancer, or ' +
    "else this unit's public address.",
  default: '',
});

/** With the Python charm's names, parameters and results. Only `server` is new. */
export const adminActions = {
  'get-kubeconfig': {
    description: "Gives the administrator's kubeconfig, as JSON.",
    params: { server },
    revealsSecrets: true,
  },
  restart: {
    description:
      "Restarts this unit's API server, controller manager and scheduler now. For every unit in turn, use " +
      'rollout-restart.',
  },
  'user-create': {
    description: 'Makes a user with a token, and writes a kubeconfig for it in /home/ubuntu.',
    params: {
      name: name('user'),
      groups: schema.string({ description: "The user's groups, with commas between.", default: '' }),
      server,
    },
  },
  'user-delete': {
    description: 'Deletes a user. Its token stops working within a minute.',
    params: { name: name('user') },
  },
  'user-list': { description: 'Lists the users that have a token.' },
  'namespace-create': { description: 'Makes a namespace.', params: { name: name('namespace') } },
  'namespace-delete': {
    description: 'Deletes a namespace, and all that is in it.',
    params: { name: name('namespace') },
  },
  'namespace-list': { description: 'Lists the namespaces.' },
};

import { option, schema } from 'charmkit';
import { keyNamesSchema } from '../../../shared/interfaces/kubernetes-peers.js';
import { CREDENTIALS } from './credentials.js';
import { rotationStateSchema } from './stages.js';

export const rotationDeclaration = {
  config: {
    'encrypt-secrets': option.choice({
      description:
        'Whether Secrets are encrypted in etcd. auto encrypts a new cluster, and leaves a running one as it is. ' +
        'true and false change a running cluster, and rewrite what is stored.',
      choices: ['auto', 'true', 'false'],
      default: 'auto',
    }),
  },
  actions: {
    rotate: {
      description:
        'Lists the steps that replace a credential in the running cluster, and what must be handed out again. ' +
        'During a rotation, says how far it is.',
      params: {
        what: schema.string({
          description: `One of ${CREDENTIALS.join(', ')}; several, separated by commas; or all.`,
          default: '',
        }),
        confirm: schema.boolean({ description: 'Carry it out.', default: false }),
        skip: schema.string({
          description: 'What not to wait for, separated by commas: units, or the word pods.',
          default: '',
        }),
        cancel: schema.boolean({ description: 'Withdraw a rotation that no unit has switched to.', default: false }),
        key: schema.string({
          description: 'With what=encryption-key, the name of a retired key to go back to.',
          default: '',
        }),
      },
    },
  },
  appState: {
    rotation: rotationStateSchema,
    /** The keys that the API servers read with until the restored Secrets are rewritten. */
    borrowedKeys: keyNamesSchema,
  },
};

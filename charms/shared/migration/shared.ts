// What both Python charms declare, and neither of these charms implements.
import { schema } from 'charmkit';

const unused = schema.optional(schema.string({ description: 'Unused.' }));

export const sharedUnsupported = {
  requires: { aws: 'aws-integration', gcp: 'gcp-integration' },
  actions: {
    'cis-benchmark': {
      params: { apply: unused, config: unused, release: unused },
      instead: 'run kube-bench on the machine, and put its remedies in the *-extra-args options',
    },
  },
};

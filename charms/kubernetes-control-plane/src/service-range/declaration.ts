import { option, schema } from 'charmkit';
import { rangeStateSchema } from '../../../shared/kubernetes/service-range/stages.js';

export const serviceRangeDeclaration = {
  config: {
    'service-cidr': option.string({
      description:
        'The ranges that Services get their addresses from, separated by commas. The first of each IP family is the ' +
        'primary one; more need Kubernetes 1.33. Widening or adding a range is rolled out. Shrinking or moving one ' +
        'waits for the migrate-service-cidr action.',
      default: '10.152.183.0/24',
    }),
  },
  actions: {
    'migrate-service-cidr': {
      description:
        'Lists the steps of a move to the ranges in service-cidr, and the Services whose addresses will change. ' +
        'Needs Kubernetes 1.33.',
      params: {
        confirm: schema.boolean({ description: 'Back the Services up and start the move.', default: false }),
        release: schema.boolean({
          description: 'After a move, stop serving the API and DNS on their old addresses.',
          default: false,
        }),
      },
    },
  },
  appState: { serviceRange: rangeStateSchema },
};

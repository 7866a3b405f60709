import { schema, type Infer } from '../../index.js';

/** What the `upgrade` action has allowed. It stands for as long as `channel` names that minor version. */
const approval = schema.object({
  minor: schema.integer(),
  /** The release to refresh to, when the minor version stays. */
  patchRelease: schema.optional(schema.string()),
  drain: schema.boolean(),
});
export type Approval = Infer<typeof approval>;

const dryRun = schema.boolean({ description: 'Make the checks, and change nothing.', default: false });
const description =
  'On the leader: checks the versions and the flags, and starts a rollout of the newest release in channel over the ' +
  'whole application.';

export const upgradeDeclaration = {
  appState: { upgrade: approval },
  controlPlaneActions: { upgrade: { description, params: { 'dry-run': dryRun } } },
  workerActions: {
    upgrade: {
      description,
      params: {
        'dry-run': dryRun,
        drain: schema.boolean({ description: "Evict each Node's pods before a new minor version.", default: true }),
      },
    },
  },
};

export type Upgradable = { appState: typeof upgradeDeclaration.appState };

import { schema, type Infer } from 'charmkit';

/** What the `upgrade` action has allowed. It stands for as long as `channel` names that minor version. */
const approval = schema.object({
  minor: schema.integer(),
  /** The release to refresh to, when the minor version stays. */
  patchRelease: schema.optional(schema.string()),
  /** The patch release from before, for `cancel`. */
  replaces: schema.optional(schema.string()),
  drain: schema.boolean(),
});
export type Approval = Infer<typeof approval>;

const params = {
  'dry-run': schema.boolean({ description: 'Make the checks, and change nothing.', default: false }),
  cancel: schema.boolean({ description: 'Withdraw a patch release that has halted.', default: false }),
};
const description =
  'On the leader: checks the versions and the flags, and starts a rollout of the newest release in channel over the ' +
  'whole application.';

export const upgradeDeclaration = {
  appState: { upgrade: approval },
  controlPlaneActions: { upgrade: { description, params } },
  workerActions: {
    upgrade: {
      description,
      params: {
        ...params,
        drain: schema.boolean({ description: "Evict each Node's pods before a new minor version.", default: true }),
      },
    },
  },
};

export type Upgradable = { appState: typeof upgradeDeclaration.appState };

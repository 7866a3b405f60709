// What both Kubernetes charms declare for the sake of a take-over.
import { schema } from 'charmkit';

export const takeOverDeclaration = {
  actions: {
    adopt: {
      description:
        'After a refresh from the Python charm. On the leader: rolls out, in turns, whatever differs from what that ' +
        'charm left. See docs/how-to/migrate-from-python.md.',
      params: {
        'dry-run': schema.boolean({
          description: 'Show what differs on this unit, and change nothing.',
          default: false,
        }),
      },
    },
  },
  state: {
    /** The time of an approval that this unit has withdrawn. `appState` still shows it until that hook is committed. */
    withdrawnApproval: schema.integer(),
  },
  appState: {
    /** The operator's approval, from the `adopt` action. */
    adoption: schema.object({
      at: schema.integer(),
      /** Digests of the options of the add-ons that were left running, by name. */
      addonOptions: schema.record(schema.string()),
      addons: schema.array(schema.string()),
    }),
  },
};

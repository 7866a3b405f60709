import { option, schema } from 'charmkit';
import { s3 } from 'charmkit/interfaces';

export const DEFAULT_KEEP = 8;

export const backupDeclaration = {
  config: {
    'backup-interval': option.string({
      description:
        'How often each unit saves a snapshot of the built-in etcd: a duration from 1m to 24h, or off. auto means ' +
        '6h, except in a cluster from before this option, where it means off until s3 is related.',
      default: 'auto',
    }),
    'backup-keep': option.int({
      description: 'How many scheduled snapshots are kept on each unit, and in the bucket.',
      default: DEFAULT_KEEP,
      minimum: 1,
      maximum: 1000,
      rule: 'it must be a whole number from 1 to 1000',
    }),
    'backup-secret': option.secret({
      description:
        "A Juju secret with the key passphrase. The cluster's identity is exported under it, by export-identity and " +
        'beside each snapshot.',
    }),
    'restore-secret': option.secret({
      description:
        'Only at deploy: a Juju secret with the keys identity and passphrase, from a lost cluster. This one takes ' +
        'that identity, and starts nothing until the restore action gives it a snapshot.',
    }),
  },
  requires: { s3: { interface: s3, limit: 1, optional: true } },
  actions: {
    snapshot: {
      description:
        'Saves the built-in etcd on this unit, verifies the file, and gives its path and sum. It is uploaded too if ' +
        's3 is related. No retention removes it.',
    },
    'list-snapshots': { description: 'Lists the snapshots on this unit and in the bucket, oldest first.' },
    'export-identity': {
      description: "Gives the cluster's CAs, keys and name, encrypted with the passphrase in backup-secret.",
    },
    restore: {
      description:
        "Lists the steps to bring back an etcd that has lost its quorum, from the newest survivor's data, or to " +
        'replace the data with a snapshot. Run it on the leader.',
      params: {
        snapshot: schema.optional(
          schema.string({ description: "A snapshot's path on the leader's machine, or its s3:// address." }),
        ),
        confirm: schema.boolean({ description: 'Begin the restore.', default: false }),
      },
    },
  },
  programs: { 'etcd-file': '../shared/kubernetes/etcd-file/main.ts' },
};

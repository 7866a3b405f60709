import type { IdleOption } from '../../../shared/kube-node/options/idle.js';
import type { Input } from '../types.js';

export function idleBackupOptions({ settings, relations, facts }: Input): IdleOption[] {
  const { hasRestoreSecret, wasImported } = facts.backup;
  const idle: IdleOption[] = [];
  if (hasRestoreSecret && facts.identity && !wasImported)
    idle.push({ option: 'restore-secret', reason: 'the cluster was founded without it' });
  if (!facts.providers.store) return idle;
  const asked = {
    'backup-interval': settings.backupSeconds,
    'backup-keep': settings.backupKeep,
    s3: relations.s3.length,
  };
  return [
    ...idle,
    ...Object.entries(asked).flatMap(([option, isSet]) => (isSet ? { option, reason: 'etcd is related' } : [])),
  ];
}

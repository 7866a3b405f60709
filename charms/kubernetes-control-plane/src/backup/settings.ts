import { option, refuse, type Config, type Stop } from 'charmkit';
import { takesDefault } from '../../../shared/kube-node/editions.js';
import type { ControlPlane } from '../declaration.js';
import { DEFAULT_KEEP } from './declaration.js';

const DEFAULT_SECONDS = 6 * 3600;
const LEAST_SECONDS = 60;
/** For its rules alone. The option is a string, since it also takes two words. */
const duration = option.duration({ description: '', default: '0s' });

/** A default is left out, so that a refresh gives a cluster the settings that it had. */
export interface BackupSettings {
  /** 0 for off. */
  backupSeconds?: number;
  backupKeep?: number;
}

function readInterval(value: string): number | undefined | Stop {
  const text = value.trim().toLowerCase();
  if (text === '' || text === 'auto') return undefined;
  if (text === 'off') return 0;
  const seconds = duration.validate(text).length === 0 ? Number(duration.parse?.(text)) : -1;
  if (seconds === 0 || seconds >= LEAST_SECONDS) return seconds;
  const rule = 'it must be auto, off, or a duration from 1m to 24h';
  return refuse({ option: 'backup-interval', value, rule, remedy: 'set one such as 30m or 6h' });
}

export function backupSettings(config: Config<ControlPlane>): {
  backupSeconds: number | undefined | Stop;
  backupKeep: number | undefined;
} {
  const keep = config['backup-keep'];
  return {
    backupSeconds: readInterval(config['backup-interval']),
    backupKeep: keep === DEFAULT_KEEP ? undefined : keep,
  };
}

interface Schedule {
  settings: BackupSettings & { edition?: number };
  relations: { s3: readonly unknown[] };
  facts: { providers: { store?: unknown } };
}

/** The seconds between two scheduled snapshots, or 0 if there are none. */
export function backupInterval({ settings, relations, facts }: Schedule): number {
  if (facts.providers.store) return 0;
  const isOnByDefault = takesDefault(settings, 'backups') || relations.s3.length > 0;
  return settings.backupSeconds ?? (isOnByDefault ? DEFAULT_SECONDS : 0);
}

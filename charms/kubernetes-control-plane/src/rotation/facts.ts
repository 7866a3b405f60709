import type { Context, SecretContent } from 'charmkit';
import { machineRecord } from '../../../shared/kubernetes/records.js';
import type { ControlPlane } from '../declaration.js';

/** New credentials, from when the leader makes them until they are in the Juju secret. */
export const draftRecord = machineRecord<{ id: string; content: SecretContent }>('new-credentials');

export interface KeyNames {
  /** Counts the times that restored data has needed older keys. */
  number: number;
  names: string[];
}

/** The older encryption keys in the data that this unit last started etcd afresh from. */
export const foundKeysRecord = machineRecord<KeyNames>('found-keys');

export interface RotationFacts {
  /** The option `encrypt-secrets`. It is no setting: the units follow the leader's stage. */
  encrypts: 'auto' | 'true' | 'false';
  draft?: { id: string; content: SecretContent };
  foundKeys?: KeyNames;
}

export function observeRotation({ config, machine, appState }: Context<ControlPlane>): RotationFacts {
  return {
    encrypts: config['encrypt-secrets'],
    draft: appState.rotation && draftRecord.read(machine),
    foundKeys: foundKeysRecord.read(machine),
  };
}

// Restored data may hold Secrets under a key that the API servers have dropped. The unit that has the data names such
// keys, every API server borrows them for reading, and the leader gives them back once it has rewritten the Secrets.
import { MachineError } from 'charmkit';
import { keyName } from '../../../shared/kubernetes/encryption.js';
import { EtcdTools } from '../../../shared/kubernetes/etcd-file/tools.js';
import { observeIdentity } from '../identity.js';
import type { Input, StepContext } from '../types.js';
import { heldKeys } from './credentials.js';
import { foundKeysRecord, type KeyNames } from './facts.js';

/** For a unit that is about to start etcd afresh from this snapshot or data file. */
export async function noteKeysIn(context: StepContext, file: string): Promise<void> {
  const { machine, appState, log } = context;
  const identity = observeIdentity(context);
  const older = heldKeys(identity?.content ?? {})
    .filter((key) => key !== identity?.encryptionKeys[0])
    .map(keyName);
  if (older.length === 0) return;
  const found = await new EtcdTools(machine).encryptionKeys(file).catch((error: unknown) => {
    if (!(error instanceof MachineError)) throw error;
    log(`cannot tell which keys ${file} needs, so all are borrowed: ${error.message}`, 'WARNING');
    return older;
  });
  const names = older.filter((name) => found.includes(name));
  if (names.length > 0) foundKeysRecord.write(machine, { number: (appState.borrowedKeys?.number ?? 0) + 1, names });
}

/** What the leader has recorded, and what it has yet to. So a turn that comes first takes no needed key away. */
export function borrowing({ appState, relations, facts }: Input): KeyNames {
  const recorded = appState.borrowedKeys ?? { number: 0, names: [] };
  const told = [facts.rotation.foundKeys, ...(relations.peer[0]?.units ?? []).map(({ data }) => data['etcd-keys'])];
  const all = [recorded, ...told.flatMap((each) => (each && each.number > recorded.number ? each : []))];
  return {
    number: Math.max(...all.map(({ number }) => number)),
    names: [...new Set(all.flatMap(({ names }) => names))].sort(),
  };
}

export function borrowedKeys(input: Input): string[] {
  const held = heldKeys(input.facts.identity?.content ?? {});
  return borrowing(input).names.flatMap((name) => held.find((key) => keyName(key) === name) ?? []);
}

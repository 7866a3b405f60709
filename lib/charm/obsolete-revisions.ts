// Juju fires `secret-remove` for secrets and revisions that are already gone, and then refuses their removal at commit.
// No hook tool lists revisions, so the hook only takes note, and a wake-up makes the attempt.
import type { Session } from './session.js';
import type { WriteGuard } from './write-guard.js';

export function noteObsoleteRevision({ hook, store }: Session): void {
  if (hook.name !== 'secret-remove' || !hook.secret?.revision) return;
  const { uri, revision } = hook.secret;
  const obsolete = (store.framework.obsolete ??= {});
  obsolete[uri] = [...new Set([...(obsolete[uri] ?? []), revision])];
}

export const isRevisionRemoval = (write: string): boolean => write.startsWith('remove revision ');

export function removeObsoleteRevisions({ tools, store }: Session, guard: WriteGuard): void {
  // Until Juju 3.6.11, removing a revision cancels the hook's other writes to that secret.
  const hasOtherWrites = guard.writes.length > 0;
  const remaining: Record<string, number[]> = {};
  for (const [uri, revisions] of Object.entries(store.framework.obsolete ?? {})) {
    // Removing the latest revision would take the secret with it.
    const latest = tools.secretInfo({ uri })?.revision ?? 0;
    // Of several removals from one secret in one hook, Juju keeps only the last.
    const [revision, ...others] = revisions.filter((each) => each < latest);
    if (revision === undefined) continue;
    const write = `remove revision ${revision} of ${uri}`;
    const permission = hasOtherWrites ? guard.postpone(write) : guard.ask(write, 'racy');
    if (permission === 'go') tools.secretRemove(uri, revision);
    if (permission !== 'later' && others.length > 0) guard.postpone(`remove revision ${others[0]} of ${uri}`);
    const left = permission === 'later' ? [revision, ...others] : others;
    if (left.length > 0) remaining[uri] = left;
  }
  store.framework.obsolete = Object.keys(remaining).length > 0 ? remaining : undefined;
}

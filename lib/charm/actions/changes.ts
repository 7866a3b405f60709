import type { Delta } from '../../workload/delta.js';
import { describeChange } from '../../workload/diff.js';
import { readResource } from '../../workload/resources.js';
import type { Session } from '../session.js';

/** The redacted diff from what is on the machine. */
export async function describeDelta({ machine, workload }: Session, { changes }: Delta): Promise<string> {
  const parts: string[] = [];
  for (const [key, to] of Object.entries(changes)) {
    const secret = to?.secret ?? workload.journal.resources[key]?.secret;
    parts.push(await describeChange(key, await readResource(machine, key), to ?? undefined, secret));
  }
  return parts.join('\n') || 'none';
}

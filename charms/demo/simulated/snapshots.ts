// A simulated snapshot is the store's objects as JSON, with a checksum on a second line.
import { hash } from 'node:crypto';
import type { Contents } from '../../shared/kubernetes/etcd-file/contents.js';
import { IN_THE_CLEAR, type SimulatedEncryption } from './encryption.js';
import { WAL, type SimulatedEtcd } from './etcd.js';
import type { Host } from './host.js';
import type { ObjectStore, Stored } from './store.js';

interface Saved {
  objects: Stored[];
  stamp?: string;
  revision: number;
  encryptionKeys: string[];
  secretsByKey: [string, string[]][];
}

/** What stands in a restored member's log until its first start. The snapshot follows it. */
export const RESTORED = 'restored\n';

/** Throws as the real program does. */
function read(text: string): Saved {
  const [json = '', sum] = text.split('\n');
  if (!json.startsWith('{"objects"')) throw new Error('it is not an etcd database');
  if (sum === undefined) throw new Error('it is cut short, or was not made as a snapshot');
  if (sum !== hash('sha256', json)) throw new Error('its content does not match its checksum');
  return JSON.parse(json) as Saved;
}

export function inspect(text: string): Contents {
  const { objects, stamp, revision, encryptionKeys } = read(text);
  return {
    stamp,
    revision,
    encryptionKeys,
    sha256: hash('sha256', text),
    bytes: text.length,
    keys: objects.length,
    authorities: [],
  };
}

export class SimulatedBackups {
  stamp?: string;
  /** The names of the keys that the stored Secrets are encrypted with. */
  encryptionKeys = (): string[] => this.encryption.needed([IN_THE_CLEAR]);
  /** Told of each restore, once its etcd has started. */
  onRestore?: () => void;
  /** What the members of replaced clusters hold, by their ids. */
  private readonly replaced = new Map<string, string>();

  constructor(
    private readonly etcd: SimulatedEtcd,
    private readonly store: ObjectStore,
    private readonly encryption: SimulatedEncryption,
  ) {}

  /** A snapshot of the member with this id, or of the cluster. A member that lags is taken to have it all. */
  save(id = ''): string {
    if (id.startsWith(RESTORED)) return id.slice(RESTORED.length);
    const { store, stamp } = this;
    const json = JSON.stringify({
      objects: store.dump(),
      stamp,
      revision: store.revision,
      encryptionKeys: this.encryptionKeys(),
      secretsByKey: this.encryption.dump(),
    });
    return this.replaced.get(id) ?? `${json}\n${hash('sha256', json)}`;
  }

  /** Gives the line that etcd exits with, if it does. */
  startEtcd(host: Host): string | undefined {
    const log = host.readFile(WAL);
    if (log?.startsWith(RESTORED)) {
      for (const { ID } of this.etcd.members) this.replaced.set(ID, this.save());
      this.etcd.refound(host);
      const { objects, stamp, secretsByKey } = read(this.save(log));
      this.store.load(objects);
      this.encryption.load(secretsByKey);
      this.stamp = stamp;
      this.onRestore?.();
    }
    return this.etcd.start(host);
  }
}

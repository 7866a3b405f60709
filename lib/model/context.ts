import { endsFor, writeBag } from './membership.js';
import { PendingSecrets } from './pending-secrets.js';
import type { Application, Bag, Membership, Relation, Unit } from './state.js';
import { findTask } from './tasks.js';
import { ModelError, type ConfigValue, type Operation, type Status, type Task } from './types.js';
import type { World } from './world.js';

const MAX_STATE_BYTES = 2 * 1024 * 1024;

export interface JoinedRelation {
  relation: Relation;
  membership: Membership;
}

/** What one operation has read, and the writes that wait for its commit. */
export class HookContext {
  readonly application: Application;
  readonly task?: Task;
  /** The relation that tools use without `-r`. */
  readonly relationId?: number;
  readonly remoteUnit?: string;
  readonly secrets: PendingSecrets;

  config?: ReadonlyMap<string, ConfigValue>;
  leaderSettings?: Bag;
  status?: Status;
  /** By relation id and name. Members' bags are kept across hooks instead. */
  readonly bags = new Map<string, Bag>();

  readonly writes = { unit: new Map<number, Map<string, string>>(), app: new Map<number, Map<string, string>>() };
  state: Bag;
  ports: Unit['ports'];
  actionFailure?: string;
  reboot?: 'afterwards' | 'now';
  #deposed = false;

  constructor(
    readonly world: World,
    readonly unit: Unit,
    readonly operation: Operation,
  ) {
    this.application = world.application(unit.application);
    this.secrets = new PendingSecrets(world, unit);
    this.state = unit.state;
    this.ports = unit.ports;
    if (operation.kind === 'hook') {
      this.relationId = operation.relation?.id;
      this.remoteUnit = operation.relation?.remoteUnit;
    } else {
      this.task = findTask(world, operation.task);
      this.relationId = this.task.exec?.relationId;
      this.remoteUnit = this.task.exec?.remoteUnit;
    }
  }

  /** Once false, false for the rest of the operation. */
  isLeader(): boolean {
    this.#deposed ||= !this.world.leads(this.unit);
    return !this.#deposed;
  }

  joined(id: number): JoinedRelation | undefined {
    const membership = this.unit.memberships.get(id);
    return membership && { relation: this.world.relation(id), membership };
  }

  /** `endpoint:id`. */
  relationName(relation: Relation): string {
    return `${endsFor(relation, this.unit.application).local.endpoint.name}:${relation.id}`;
  }

  /** Secrets go first and on their own; the rest is all or nothing. */
  commit(): void {
    const { world, unit } = this;
    this.secrets.commit();
    if (this.writes.app.size > 0 && !world.leads(unit)) {
      throw new ModelError(`cannot apply changes: "${unit.name}" is not leader of "${unit.application}"`);
    }
    if (this.state !== unit.state) {
      let size = 0;
      for (const [key, value] of this.state) size += Buffer.byteLength(key) + Buffer.byteLength(value);
      if (size > MAX_STATE_BYTES) throw new ModelError(`max allowed size (${MAX_STATE_BYTES}) exceeded`);
    }
    unit.state = this.state;
    unit.ports = this.ports;
    for (const [whose, owner] of [
      ['unit', unit.name],
      ['app', unit.application],
    ] as const) {
      for (const [id, changes] of this.writes[whose]) {
        if (unit.memberships.has(id)) writeBag(world, world.relation(id), owner, changes);
      }
    }
  }
}

import { addressBag } from './addresses.js';
import { endsFor, writeBag } from './membership.js';
import { PendingSecrets } from './pending-secrets.js';
import { openConflict } from './ports.js';
import type { Application, Bag, Membership, Relation, Unit } from './state.js';
import { attachStorage, checkAddition } from './storage.js';
import { findTask } from './tasks.js';
import { ModelError, type ConfigValue, type Operation, type Status, type Task } from './types.js';
import type { World } from './world.js';

const MAX_STATE_BYTES = 2 * 1024 * 1024;

/**
 * The size of the state as a BSON document, which is what Juju's quota counts.
 * https://github.com/juju/juju/blob/v3.6-rc1/core/quota/bson.go
 */
function storedSize(state: Bag): number {
  let size = 5;
  for (const [key, value] of state) size += Buffer.byteLength(key) + Buffer.byteLength(value) + 7;
  return size;
}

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
  /**
   * The bags that this operation has read, by relation id and owner. The bags of units that have joined are cached
   * across hooks instead.
   */
  readonly bags = new Map<string, Bag>();

  readonly writes = { unit: new Map<number, Map<string, string>>(), app: new Map<number, Map<string, string>>() };
  /** How many instances `storage-add` has asked for, by name. */
  readonly addedStorage = new Map<string, number>();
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

  /**
   * Once a unit has been told that it does not lead, it gets that answer until the operation ends.
   * https://github.com/juju/juju/blob/v3.6-rc1/worker/uniter/runner/context/leader.go
   */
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

  /** The reason why Juju would refuse the commit, if any. All writes but those to secrets are one transaction. */
  #refusal(): string | undefined {
    const { world, unit } = this;
    if (this.writes.app.size > 0 && !world.leads(unit)) return `"${unit.name}" is not leader of "${unit.application}"`;
    for (const range of this.ports.keys()) {
      const conflict = unit.ports.has(range) ? undefined : openConflict(world, unit, range);
      if (conflict) return `cannot open ${range} (unit "${unit.name}"): ${conflict}`;
    }
    const tooLarge = this.state !== unit.state && storedSize(this.state) > MAX_STATE_BYTES;
    return tooLarge ? `max allowed size (${MAX_STATE_BYTES}) exceeded` : undefined;
  }

  /**
   * The commit of `config-changed` also renews the addresses in the unit's bags.
   * https://github.com/juju/juju/blob/v3.6-rc1/worker/uniter/runner/context/context.go
   */
  #unitWrites(): ReadonlyMap<number, Bag> {
    const { world, unit, operation, writes } = this;
    if (operation.kind !== 'hook' || operation.name !== 'config-changed') return writes.unit;
    const addresses = addressBag(world.machine(unit.machine));
    return new Map(
      [...unit.memberships.keys()].map((id) => [id, new Map([...addresses, ...(writes.unit.get(id) ?? [])])]),
    );
  }

  /**
   * Juju writes the secrets first, and keeps them even if the rest fails. The rest is written whole or not at all.
   * https://github.com/juju/juju/blob/v3.6-rc1/apiserver/facades/agent/uniter/uniter.go
   */
  commit(): void {
    const { world, unit, writes } = this;
    // Juju looks the relations up before it touches a secret, and one may have been removed by force.
    if ([...writes.unit.keys(), ...writes.app.keys()].some((id) => !unit.memberships.has(id))) {
      throw new ModelError('permission denied');
    }
    this.secrets.commit();
    const refusal = this.#refusal();
    if (refusal !== undefined) throw new ModelError(refusal);
    for (const [name, count] of this.addedStorage) checkAddition(world, unit, name, { count });
    for (const [name, count] of this.addedStorage) attachStorage(world, unit, name, count);
    unit.state = this.state;
    unit.ports = this.ports;
    for (const [id, changes] of this.#unitWrites()) writeBag(world, world.relation(id), unit.name, changes);
    for (const [id, changes] of writes.app) writeBag(world, world.relation(id), unit.application, changes);
  }
}

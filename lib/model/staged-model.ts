import { catchUpWithPeers, writeBag } from './membership.js';
import { Model } from './model.js';
import { checkSecretContent, secretIdOf } from './secret-content.js';
import { createSecret, findSecret, readSecret, updateSecret } from './secrets.js';
import { attachStorage, dropStorage, instancesOf } from './storage.js';
import { ModelError, type Databag, type Hook, type SecretInfo } from './types.js';

export interface StagedSecret extends Pick<SecretInfo, 'uri' | 'owner' | 'grants' | 'rotate' | 'expires'> {
  content: Databag;
  label?: string;
  /** The content of the revision that `reader` has pinned, if it has read the secret. */
  tracked?: Databag;
  reader: string;
}

/** A model with short cuts that Juju does not have, for setting up tests. */
export class StagedModel extends Model {
  /** While on, the `joined` and `changed` hooks between the application's peer units count as run. */
  skipPeerHooks(name: string, skips: boolean): void {
    const application = Object.assign(this.world.application(name), { skipsPeerHooks: skips });
    for (const relation of this.world.relationsOf(application)) {
      for (const unit of this.world.unitsOf(application)) catchUpWithPeers(this.world, relation, unit);
    }
  }

  /** A whole number below `count`, by the seed. */
  draw(count: number): number {
    return Math.floor(this.world.random() * count);
  }

  /** Runs a hook next, whether or not it is due. */
  queueHook(name: string, hook: Hook): void {
    const unit = this.world.unit(name);
    unit.queued.push(hook);
    this.world.awake.add(unit.name);
  }

  setNextNumber(sequence: 'relation' | 'storage' | `unit ${string}`, number: number): void {
    this.world.state.sequences.set(sequence, number);
  }

  /** Gives the unit exactly these instances, of which it has heard already. */
  putStorage(name: string, ids: readonly string[]): void {
    const unit = this.world.unit(name);
    for (const storage of instancesOf(unit)) dropStorage(this.world, unit, storage);
    const numbers = ids.map((id) => Number(/^[^/]+\/(\d+)$/.exec(id)?.[1]));
    for (const [index, id] of ids.entries()) {
      if (Number.isNaN(numbers[index])) throw new ModelError(`"${id}" is not the id of storage, such as data/0`);
      this.setNextNumber('storage', numbers[index] ?? 0);
      attachStorage(this.world, unit, id.split('/')[0] ?? '', 1);
    }
    this.setNextNumber('storage', Math.max(-1, ...numbers) + 1);
    for (const storage of instancesOf(unit)) storage.state = 'attached';
    for (const [store, { minimum, maximum = Infinity }] of unit.charm.storage ?? []) {
      const { length } = instancesOf(unit, store);
      if (length < minimum || length > maximum)
        throw new ModelError(`a unit cannot have ${length} of the storage "${store}"`);
    }
  }

  /** Lets a subordinate have units with no principal, by making its endpoints global. */
  standAlone(name: string): void {
    const { charm } = this.world.application(name);
    charm.subordinate = false;
    for (const endpoint of charm.endpoints.values()) endpoint.scope = 'global';
  }

  /** Merges into the bag of an application, or of a unit that is in scope. */
  putBag(id: number, owner: string, bag: Databag): void {
    writeBag(this.world, this.world.relation(id), owner, new Map(Object.entries(bag)));
  }

  putSecret({ uri, owner, grants, content, label, tracked, reader, rotate, expires }: StagedSecret): void {
    const id = secretIdOf(uri);
    if (id === undefined) throw new ModelError(`secret URI "${uri}" not valid`);
    const bag = (given: Databag): Map<string, string> => new Map(Object.entries(checkSecretContent(given)));
    createSecret(this.world, id, owner, { content: bag(tracked ?? content), label: owner && label });
    const secret = findSecret(this.world, id);
    for (const { to, relationId } of grants) secret.grants.set(to, { relationId });
    if (tracked || (!owner && label)) {
      readSecret(this.world, this.world.unit(reader), secret, { label, peek: false, refresh: false });
    }
    updateSecret(this.world, secret, { content: bag(content), rotate, expires });
  }

  /** The revision that the unit has pinned, and its own label for the secret. */
  tracking(unit: string, id: string): { revision: number; label: string } | undefined {
    return this.world.unit(unit).secrets.get(id);
  }
}

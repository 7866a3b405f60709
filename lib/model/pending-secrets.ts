import {
  createSecret,
  labelled,
  manages,
  readSecret,
  removeSecret,
  updateSecret,
  type SecretChanges,
} from './secrets.js';
import type { Secret, Unit } from './state.js';
import { ModelError } from './types.js';
import type { World } from './world.js';

/** The changes to secrets that one operation has asked for. */
export class PendingSecrets {
  readonly created = new Map<string, SecretChanges & { owner: string }>();
  readonly updated = new Map<string, SecretChanges>();
  /** A grant's relation, or undefined for a revocation. */
  readonly access: { id: string; to: string; relationId?: number }[] = [];
  readonly removed: { id: string; revision?: number }[] = [];
  /** Read with `--refresh` after an update, so this unit's pin follows to the new revision. */
  readonly followed = new Set<string>();
  /** Labels given in this operation. */
  readonly labels = new Map<string, string>();

  constructor(
    private readonly world: World,
    private readonly unit: Unit,
  ) {}

  /** Among the secrets of this unit and its application, and the labels that it gave to others. */
  idLabelled(label: string): string | undefined {
    const { world, unit } = this;
    return this.labels.get(label) ?? labelled(world, unit.name, label) ?? labelled(world, unit.application, label);
  }

  /** Whether the whole secret goes at the commit. */
  removes(id: string): boolean {
    return this.removed.some((removal) => removal.id === id && removal.revision === undefined);
  }

  #managed(id: string): Secret {
    const secret = this.world.state.secrets.get(id);
    if (!secret) throw new ModelError(`secret "${id}" not found`);
    if (!manages(this.world, this.unit, secret)) throw new ModelError(`secret "${id}": permission denied`);
    return secret;
  }

  commit(): void {
    const { world, unit } = this;
    for (const [id, secret] of this.created) {
      if (!manages(world, unit, secret)) throw new ModelError('creating secrets: permission denied');
      createSecret(world, id, secret.owner, secret);
    }
    for (const [id, changes] of this.updated) updateSecret(world, this.#managed(id), changes);
    for (const id of this.followed) readSecret(world, unit, this.#managed(id), { peek: false, refresh: true });
    for (const { id, to, relationId } of this.access) {
      const { grants } = this.#managed(id);
      if (relationId === undefined) grants.delete(to);
      else if (to.includes('/') && world.state.units.get(to)?.life !== 'alive') {
        throw new ModelError(`granting secrets access: cannot grant dying "${to}" access to secret "${id}"`);
      } else if (world.state.relations.has(relationId)) grants.set(to, { relationId });
    }
    for (const { id, revision } of this.removed) removeSecret(world, this.#managed(id), revision);
  }
}

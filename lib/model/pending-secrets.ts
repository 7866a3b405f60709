import { createSecret, labelled, owns, readSecret, removeSecret, updateSecret, type SecretChanges } from './secrets.js';
import { applicationOf, relationTag, tagOf, type Relation, type Secret, type Unit } from './state.js';
import { ModelError } from './types.js';
import type { World } from './world.js';

interface Grant {
  /** As the charm wrote it, for Juju's error. */
  uri: string;
  to: string;
  relation: Relation;
}

/** Tries every item, as Juju does, and then fails with all the reasons. What succeeded stays. */
function applyEach<T>(stage: string, items: Iterable<T>, apply: (item: T) => void): void {
  const reasons: string[] = [];
  for (const item of items) {
    try {
      apply(item);
    } catch (error) {
      if (!(error instanceof ModelError)) throw error;
      reasons.push(error.message);
    }
  }
  if (reasons.length > 0) throw new ModelError(`${stage}: ${reasons.join('\n')}`);
}

/** The changes to secrets that one operation has asked for. Most mistakes in them show only at the commit. */
export class PendingSecrets {
  readonly created = new Map<string, SecretChanges & { owner: string }>();
  readonly updated = new Map<string, SecretChanges>();
  /** Read with `--refresh` after an update, so this unit's pin follows to the new revision. */
  readonly followed = new Set<string>();
  /**
   * By secret, then by relation: Juju keeps only the last grant for each relation.
   * https://github.com/juju/juju/blob/v3.6-rc1/worker/uniter/runner/context/secrets.go
   */
  readonly #grants = new Map<string, Map<number, Grant>>();
  readonly #revocations = new Map<string, Set<string>>();
  /** Without revisions, the whole secret goes. */
  readonly #removals = new Map<string, { uri: string; revisions?: number[] }>();
  readonly #ledAtStart: boolean;

  constructor(
    private readonly world: World,
    private readonly unit: Unit,
  ) {
    this.#ledAtStart = world.leads(unit);
  }

  /** Among the secrets of this unit and its application, and the labels that it gave to others. */
  idLabelled(label: string): string | undefined {
    const { world, unit } = this;
    const [pending] = [...this.created, ...this.updated].find(([, changes]) => changes.label === label) ?? [];
    return pending ?? labelled(world, unit.name, label) ?? labelled(world, unit.application, label);
  }

  /** The secret, if it is among those that the daemon fetched as the operation began: the ones that it manages. */
  known(id: string): Secret | undefined {
    const secret = this.world.state.secrets.get(id);
    return secret && owns(this.unit, secret) && (secret.owner === this.unit.name || this.#ledAtStart)
      ? secret
      : undefined;
  }

  /** Whether `secret-ids`, `secret-info-get` and `secret-grant` find it. */
  isListed(id: string): boolean {
    const removal = this.#removals.get(id);
    const hidden = removal && (!removal.revisions || this.world.traits.secretRemoval === 'strict');
    return this.created.has(id) || (!!this.known(id) && !hidden);
  }

  add(id: string, secret: SecretChanges & { owner: string }): void {
    if (secret.label !== undefined && [...this.created.values()].some(({ label }) => label === secret.label)) {
      throw new ModelError(`secret with label "${secret.label}" already exists`);
    }
    this.created.set(id, secret);
  }

  update(id: string, changes: SecretChanges): void {
    if (Object.keys(changes).length === 0) return;
    this.#removals.delete(id);
    const fresh = this.created.get(id);
    if (fresh) this.created.set(id, { ...fresh, ...changes });
    else this.updated.set(id, { ...this.updated.get(id), ...changes });
  }

  grant(id: string, grant: Grant): void {
    const held = [...(this.known(id)?.grants ?? [])].filter(([, { relationId }]) => relationId === grant.relation.id);
    if (held.some(([to]) => to === grant.to || !to.includes('/'))) return;
    if (held.length > 0 && !grant.to.includes('/')) {
      throw new ModelError(
        'any unit level grants need to be revoked before granting access to the corresponding application',
      );
    }
    this.#grants.set(id, (this.#grants.get(id) ?? new Map<number, Grant>()).set(grant.relation.id, grant));
  }

  revoke(id: string, from: string): void {
    this.#revocations.set(id, (this.#revocations.get(id) ?? new Set<string>()).add(from));
  }

  remove(id: string, uri: string, revision?: number): void {
    const strict = this.world.traits.secretRemoval === 'strict';
    if (strict || revision === undefined) {
      for (const pending of [this.created, this.updated, this.followed, this.#grants, this.#revocations]) {
        pending.delete(id);
      }
    }
    const earlier = strict || !this.#removals.has(id) ? [] : this.#removals.get(id)?.revisions;
    this.#removals.set(id, { uri, revisions: earlier && revision !== undefined ? [...earlier, revision] : undefined });
  }

  #checkLeader(owner: string | undefined): void {
    const { name, application } = this.unit;
    if (owner !== name && !this.world.leads(this.unit))
      throw new ModelError(`"${name}" is not leader of "${application}"`);
  }

  #managed(id: string, uri = `secret:${id}`): Secret {
    const secret = this.world.state.secrets.get(id);
    if (!secret) throw new ModelError(`secret "${uri}" not found`);
    if (!owns(this.unit, secret)) throw new ModelError('permission denied');
    this.#checkLeader(secret.owner);
    return secret;
  }

  #create(id: string, secret: SecretChanges & { owner: string }): void {
    const { world, unit } = this;
    this.#checkLeader(secret.owner);
    if ((secret.owner === unit.name ? unit : world.application(unit.application)).life !== 'alive') {
      throw new ModelError(`cannot create secret for owner "${tagOf(secret.owner)}" which is not alive`);
    }
    createSecret(world, id, secret.owner, secret);
  }

  #grantRefusal(secret: Secret, { to, relation }: Grant): string | undefined {
    const { relations, applications, units } = this.world.state;
    if (!relations.has(relation.id)) return `invalid scope reference: relation "${relation.key}" not found`;
    if (relation.life !== 'alive') {
      return `cannot grant access to secret in scope of "${relationTag(relation.key)}" which is not alive`;
    }
    const application = applications.get(applicationOf(to));
    const subject = to.includes('/') ? units.get(to) : application;
    if (!subject && application?.proxy)
      return 'sharing secrets with a unit across a cross model relation not supported';
    if (!subject) return `invalid subject reference: unit "${to}" not found`;
    if (subject.life !== 'alive') return `cannot grant dying "${tagOf(to)}" access to secret`;
    if (application?.proxy?.of === 'offer')
      return 'sharing consumer secrets across a cross model relation not supported';
    // The owner's own right to manage the secret is a grant too, with the owner for its scope.
    const moved = to === secret.owner || (secret.grants.get(to)?.relationId ?? relation.id) !== relation.id;
    return moved ? 'cannot change secret permission scope' : undefined;
  }

  #grant(id: string, grant: Grant): void {
    const secret = this.#managed(id, grant.uri);
    const refusal = this.#grantRefusal(secret, grant);
    if (refusal) throw new ModelError(`cannot change access to "${grant.uri}" for "${tagOf(grant.to)}": ${refusal}`);
    secret.grants.set(grant.to, { relationId: grant.relation.id });
  }

  #remove(id: string, uri: string, revisions?: number[]): void {
    const { world } = this;
    const strict = world.traits.secretRemoval === 'strict';
    if (!strict && !world.state.secrets.has(id)) return;
    const secret = this.#managed(id, uri);
    for (const revision of revisions ?? [undefined]) {
      if (revision === undefined || secret.revisions.has(revision)) removeSecret(world, secret, revision);
      // Juju's message has this misspelling.
      // https://github.com/juju/juju/blob/v3.6-rc1/state/secrets.go
      else if (strict) throw new ModelError(`revison ${revision} for secret "${uri}" not found`);
    }
  }

  /**
   * Juju writes each kind of change in turn. A failure keeps the earlier kinds, and the other changes of its own kind.
   * https://github.com/juju/juju/blob/v3.6-rc1/apiserver/facades/agent/uniter/uniter.go
   */
  commit(): void {
    const { world, unit } = this;
    applyEach('creating secrets', this.created, ([id, secret]) => this.#create(id, secret));
    applyEach('updating secrets', this.updated, ([id, changes]) => updateSecret(world, this.#managed(id), changes));
    applyEach('updating secret tracked revisions', this.followed, (id) => {
      readSecret(world, unit, this.#managed(id), { peek: false, refresh: true });
    });
    const grants = [...this.#grants].flatMap(([id, byRelation]) =>
      [...byRelation.values()].map((grant) => ({ id, grant })),
    );
    applyEach('granting secrets access', grants, ({ id, grant }) => this.#grant(id, grant));
    applyEach('revoking secrets access', this.#revocations, ([id, holders]) => {
      const secret = this.#managed(id);
      for (const holder of holders) secret.grants.delete(holder);
    });
    applyEach('removing secrets', this.#removals, ([id, { uri, revisions }]) => this.#remove(id, uri, revisions));
  }
}

import type { Databag, HookTools } from '../juju/tools.js';
import { digest } from '../workload/digest.js';
import type { Redactor } from '../workload/redact.js';
import { parseVersioned } from '../workload/versioned.js';
import type { Databags } from './databags.js';
import type { SecretContent, SecretPlan, Secrets } from './definition.js';
import { lazy, lazyBy } from './lazy.js';
import { PEER_KEYS } from './stored.js';

interface OwnedSecret {
  uri: string;
  /** Absent when a function made the content. */
  digest?: string;
  /** Each a relation id, or that and a unit. */
  grants: string[];
}

/** The application's secrets by label. It is in peer data, so that a new leader need not read each of them. */
interface Register {
  version: 1;
  secrets: Record<string, OwnedSecret>;
}

export interface ReconcileOptions {
  /** The plan is whole, so what it leaves out can go. */
  complete: boolean;
  /** Juju may have kept changes to secrets from a hook whose other writes it dropped. */
  distrust: boolean;
  /** Juju fails the whole commit for a grant to a unit or a relation that is on its way out. */
  isAlive(relation: string, unit?: string): boolean;
  /** Called before each change. */
  changing(): void;
}

const grantArguments = (grant: string): [relation: string, unit?: string] => grant.split(' ') as [string, string?];

export class SecretStore implements Secrets {
  /** A secret could not be read. Granting it will fire no hook. */
  denied = false;
  readonly latest = lazyBy((uri) => this.read(uri, 'peek'));
  readonly accepted = lazyBy((uri) => this.read(uri, 'tracked'));
  readonly owned = lazyBy((label) => {
    const uri = this.uri(label);
    return uri === undefined ? undefined : this.read(uri, 'refresh');
  });
  private readonly register = lazy(
    () => parseVersioned<Register>(this.peer()?.app()[PEER_KEYS.secrets], 'the list of secrets', 1)?.secrets ?? {},
  );

  constructor(
    private readonly tools: HookTools,
    private readonly redactor: Redactor,
    private readonly peer: () => Databags | undefined,
  ) {}

  private read(uri: string, revision: 'peek' | 'tracked' | 'refresh'): SecretContent | undefined {
    const content = this.tools.secretGet(uri, revision);
    this.denied ||= content === undefined;
    this.redactor.conceal(content);
    return content;
  }

  uri(label: string): string | undefined {
    return this.register()[label]?.uri;
  }

  wouldChange({ label, content }: SecretPlan): boolean {
    return typeof content !== 'function' && this.register()[label]?.digest !== digest([label, content]);
  }

  /** Moves this unit on to the latest revisions, and gives the digests to remember. */
  accept(uris: readonly string[], before: Record<string, string>): Record<string, string> {
    const accepted: Record<string, string> = {};
    for (const uri of uris) {
      const content = this.latest(uri);
      if (!content) continue;
      accepted[uri] = digest([uri, content]);
      if (before[uri] !== accepted[uri]) this.read(uri, 'refresh');
    }
    return accepted;
  }

  private async ensure(
    { label, formerLabel, content }: SecretPlan,
    options: ReconcileOptions,
  ): Promise<OwnedSecret | undefined> {
    const known = this.register()[label];
    const wanted = typeof content === 'function' ? undefined : digest([label, content]);
    if (known && (wanted === undefined || (known.digest === wanted && !options.distrust))) return known;

    options.changing();
    const existing =
      this.tools.secretInfo({ label }) ?? (formerLabel ? this.tools.secretInfo({ label: formerLabel }) : undefined);
    if (!existing) {
      const made = typeof content === 'function' ? await content() : content;
      const uri = this.tools.secretAdd(made as Databag, { label });
      return uri === undefined ? undefined : { uri, digest: wanted, grants: [] };
    }
    const same = known?.uri.endsWith(existing.id) ? known : undefined;
    const uri = same?.uri ?? `secret:${existing.id}`;
    // Juju makes no revision for the same content. Reading it to compare would pin this unit to the old one.
    if (typeof content !== 'function')
      this.tools.secretSet(uri, content as Databag, existing.label === label ? {} : { label });
    return { uri, digest: wanted, grants: same?.grants ?? [] };
  }

  private grant(secret: OwnedSecret, { grants = [] }: SecretPlan, options: ReconcileOptions): OwnedSecret {
    const wanted = grants.map(({ relation, unit }) => (unit ? `${relation} ${unit}` : relation));
    const held = new Set(secret.grants);
    const unwanted = secret.grants.filter((grant) => !wanted.includes(grant));
    for (const grant of options.complete ? unwanted : []) {
      options.changing();
      this.tools.secretRevoke(secret.uri, ...grantArguments(grant));
    }
    const granted = wanted.filter((grant) => {
      if (held.has(grant) && !options.distrust) return true;
      const to = grantArguments(grant);
      return options.isAlive(...to) ? this.tools.secretGrant(secret.uri, ...to) : held.has(grant);
    });
    return { ...secret, grants: options.complete ? granted : [...unwanted, ...granted] };
  }

  /** Leader only. */
  async reconcile(plans: readonly SecretPlan[], options: ReconcileOptions): Promise<void> {
    const peer = this.peer();
    if (!peer) return;
    const secrets = { ...this.register() };
    const planned = new Set(plans.map(({ label }) => label));
    for (const plan of plans) {
      const secret = await this.ensure(plan, options);
      if (secret) secrets[plan.label] = this.grant(secret, plan, options);
    }
    for (const [label, secret] of Object.entries(secrets)) {
      if (!options.complete || planned.has(label) || secret.digest === undefined) continue;
      options.changing();
      if (this.tools.secretInfo({ uri: secret.uri })) this.tools.secretRemove(secret.uri);
      delete secrets[label];
    }
    if (Object.keys(secrets).length > 0 || PEER_KEYS.secrets in peer.app()) {
      peer.putJson('app', PEER_KEYS.secrets, { version: 1, secrets } satisfies Register);
    }
  }
}

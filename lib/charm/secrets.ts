import type { HookTools } from '../juju/tools.js';
import { digest } from '../plan/digest.js';
import type { SecretContent, SecretPlan } from '../plan/plan.js';
import type { Redactor } from '../workload/redact.js';
import { schema, validator } from '../plan/schema.js';
import { openObject, parseVersioned } from '../plan/versioned.js';
import type { Databags } from './databags.js';
import type { Secrets } from './definition.js';
import { lazy, lazyBy } from './lazy.js';
import { PEER_KEYS, type OwnedSecret } from './stored.js';

/** The application's secrets by label. It is in peer data, so that a new leader need not read each of them. */
export interface Register {
  version: 1;
  secrets: Record<string, OwnedSecret>;
}

export type Owner = NonNullable<SecretPlan['owner']>;

const ownedSchema = openObject({
  uri: schema.string({ pattern: '^secret:(//[0-9a-f-]{36}/)?[0-9a-z]{20}$' }),
  grants: schema.array(schema.string()),
  ungranted: schema.optional(schema.record(schema.string())),
});
/** A damaged register reads as empty. The leader then finds each secret by its label, and writes it again. */
const validateRegister = validator(openObject({ secrets: schema.record(ownedSchema) }));

export class SecretStore implements Secrets {
  /** The URI of a secret that could not be read. Granting it will fire no hook. */
  denied?: string;
  readonly latest = lazyBy((uri) => this.read(uri, 'peek'));
  readonly accepted = lazyBy((uri) => this.read(uri, 'tracked'));
  readonly owned = lazyBy((label) => {
    const uri = this.uri(label);
    return uri === undefined ? undefined : this.read(uri, 'refresh');
  });
  private readonly unitSecrets: Register['secrets'];
  private readonly applicationSecrets = lazy(
    () =>
      parseVersioned<Register>(this.peer()?.app()[PEER_KEYS.secrets], 'the list of secrets', 1, validateRegister)
        ?.secrets ?? {},
  );

  constructor(
    private readonly tools: HookTools,
    private readonly redactor: Redactor,
    private readonly peer: () => Databags | undefined,
    /** The unit's own, as committed. */
    unitSecrets: Register['secrets'] = {},
  ) {
    this.unitSecrets = validateRegister({ secrets: unitSecrets }).length === 0 ? unitSecrets : {};
  }

  register(owner: Owner = 'application'): Register['secrets'] {
    return owner === 'unit' ? this.unitSecrets : this.applicationSecrets();
  }

  private read(uri: string, revision: 'peek' | 'tracked' | 'refresh'): SecretContent | undefined {
    const content = this.tools.secretGet(uri, revision);
    if (!content) this.denied ??= uri;
    this.redactor.conceal(content);
    return content;
  }

  uri(label: string): string | undefined {
    return (this.unitSecrets[label] ?? this.applicationSecrets()[label])?.uri;
  }

  wouldChange({ label, owner, content }: SecretPlan): boolean {
    return typeof content !== 'function' && this.register(owner)[label]?.digest !== digest([label, content]);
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
}

import type { Databag } from '../juju/tools.js';
import { checkKeys, Mistake } from '../plan/mistake.js';
import type { Redactor } from '../workload/redact.js';
import type { Databags } from './databags.js';
import type { Field, Fields, ReadBag, Relation, Side } from './interface.js';
import { lazy } from './lazy.js';

type Values = Record<string, unknown>;

class DecodedBag implements ReadBag<Values> {
  private decoded?: { data: Values; problems: string[] };

  constructor(
    readonly name: string,
    readonly raw: Databag,
    private readonly fields: Fields,
    private readonly redactor: Redactor,
  ) {}

  get data(): Values {
    return (this.decoded ??= this.decode()).data;
  }

  get problems(): string[] {
    return (this.decoded ??= this.decode()).problems;
  }

  private decode(): { data: Values; problems: string[] } {
    const data: Values = {};
    const problems: string[] = [];
    for (const key in this.fields) {
      const text = this.raw[key];
      if (text === undefined) continue;
      const field = this.fields[key] as Field;
      const { value, problem } = field.read(text);
      if (field.secret) this.redactor.conceal(value);
      if (problem === undefined) data[key] = value;
      else problems.push(`${key} from ${this.name} ${problem}`);
    }
    return { data, problems };
  }
}

function encode(fields: Fields = {}, values: Values | undefined, redactor: Redactor): Databag | undefined {
  if (!values) return undefined;
  checkKeys('a published bag', values, Object.keys(fields));
  // Juju merges what it is sent, so a key that is merely left out would stay. An empty value withdraws it.
  const encoded = Object.entries(fields).map(([key, field]) => {
    const value = values[key];
    if (value === undefined) return [key, ''];
    if (field.secret) redactor.conceal(value);
    const [problem] = field.validate(value);
    if (problem !== undefined) throw new Mistake(`cannot publish ${key}: ${problem}`);
    return [key, field.encode(value)];
  });
  return Object.fromEntries(encoded) as Databag;
}

/** The typed view of a relation that charm code sees. */
export function typedRelation(
  bags: Databags,
  unit: string,
  sides: { ours: Side; theirs: Side },
  redactor: Redactor,
): Relation {
  const { ours, theirs } = sides;
  const units = lazy(() =>
    [...bags.units()].map(([name, raw]) => new DecodedBag(name, raw, theirs.unit ?? {}, redactor)),
  );
  const app = lazy(() => new DecodedBag(bags.application(), bags.app(), theirs.app ?? {}, redactor));
  const own = lazy(() => new DecodedBag(unit, bags.own('unit'), ours.unit ?? {}, redactor));
  const ownApp = lazy(() => new DecodedBag(unit.replace(/\/.*/, ''), bags.own('app'), ours.app ?? {}, redactor));
  const relation = {
    id: bags.id,
    get application() {
      return bags.application();
    },
    get units() {
      return units();
    },
    bagOf: (name: string) => new DecodedBag(name, bags.bagOf(name), theirs.unit ?? {}, redactor),
    get app() {
      return app();
    },
    get own() {
      return own();
    },
    get ownApp() {
      return ownApp();
    },
    publish(values: { unit?: Values; app?: Values }, options?: object) {
      checkKeys(`the publication on ${bags.id}`, values, ['unit', 'app']);
      const [unit, app] = [encode(ours.unit, values.unit, redactor), encode(ours.app, values.app, redactor)];
      return { ...options, relation: bags.id, unit, app };
    },
  };
  return relation as unknown as Relation;
}

// The options that each generation had, so that the history can name what changed and give the way back.
// The leader keeps them in peer data, since a follower's history is kept by an application that cannot see its config.
import { digest } from '../plan/digest.js';
import { schema, validator } from '../plan/schema.js';
import { openObject, parseVersioned } from '../plan/versioned.js';
import type { Generation } from '../rollout/protocol.js';
import { hideSecretLines } from '../workload/redact.js';
import type { ConfigValue } from './options.js';
import type { Session } from './session.js';
import { PEER_KEYS } from './stored.js';

const ENTRIES_KEPT = 12;
const MAX_VALUE_LENGTH = 2000;
const MAX_SHOWN_LENGTH = 60;

/** A secret or a long value is kept as a digest, which tells only that it has changed. */
type Kept = ConfigValue | { hidden: 'secret' | 'too long'; digest: string };
/** The options that differ from their defaults. */
type Options = Record<string, Kept | undefined>;

interface Entry {
  /** Of the settings. */
  id: string;
  options: Options;
}

const entrySchema = openObject({
  id: schema.string(),
  options: schema.record(schema.unknown({ not: { type: 'null' } })),
});
const validate = validator(openObject({ entries: schema.array(entrySchema) }));

function entriesOf(session: Session): Entry[] {
  const text = session.peer()?.app()[PEER_KEYS.options];
  return parseVersioned<{ version: 1; entries: Entry[] }>(text, 'the history of options', 1, validate)?.entries ?? [];
}

function currentOptions({ charm, rawConfig, redactor }: Session): Options {
  const options: Options = {};
  for (const [name, declared] of Object.entries(charm.config ?? {})) {
    const value = rawConfig()[name] as ConfigValue | undefined;
    if (value === undefined || value === declared.default) continue;
    const text = String(value);
    const isSecret = declared.sensitive || hideSecretLines(redactor.scrub(text)) !== text;
    if (!isSecret && text.length <= MAX_VALUE_LENGTH) options[name] = value;
    else options[name] = { hidden: isSecret ? 'secret' : 'too long', digest: digest([name, value]) };
  }
  return options;
}

/**
 * Notes the options behind the wanted settings. Each write wakes every unit. So if no option has changed, the entry
 * waits until the units agree on those settings, when the leader writes to that bag anyway.
 */
export function noteOptions(session: Session, wanted: string | undefined, agreed: string | undefined): void {
  const peer = session.peer();
  if (!peer || wanted === undefined || !session.isLeader()) return;
  const entries = entriesOf(session);
  const latest = entries.at(-1);
  if (latest?.id === wanted) return;
  const options = currentOptions(session);
  if (wanted !== agreed && digest(options) === digest(latest?.options)) return;
  const kept = [...entries.filter(({ id }) => id !== wanted), { id: wanted, options }].slice(-ENTRIES_KEPT);
  peer.putJson('app', PEER_KEYS.options, { version: 1, entries: kept });
}

function differences(from: Options, to: Options): string[] {
  return Object.keys({ ...from, ...to })
    .filter((name) => digest(from[name]) !== digest(to[name]))
    .sort();
}

const quoted = (text: string): string => (/^[\w.,:/=+%-]+$/.test(text) ? text : `'${text.replaceAll("'", `'\\''`)}'`);

function shown(name: string, value: Kept | undefined): string {
  if (value === undefined) return `${name} (reset)`;
  if (typeof value === 'object') return `${name} (${value.hidden === 'secret' ? 'hidden' : 'too long to keep'})`;
  const text = String(value).replace(/\s+/g, ' ');
  return `${name}=${quoted(text.length > MAX_SHOWN_LENGTH ? `${text.slice(0, MAX_SHOWN_LENGTH)}...` : text)}`;
}

function commandFor(application: string, names: string[], wanted: Options): string {
  const resets = names.filter((name) => wanted[name] === undefined);
  const assignments = names.flatMap((name) => {
    const value = wanted[name];
    if (value === undefined) return [];
    // `juju config` takes a value that begins with @ for the name of a file.
    return typeof value === 'object' || String(value).startsWith('@')
      ? `${name}=<value>`
      : `${name}=${quoted(String(value))}`;
  });
  return ['juju config', application, ...assignments, ...(resets.length > 0 ? ['--reset', resets.join(',')] : [])].join(
    ' ',
  );
}

/** Gives the remarks that follow a generation in the history. */
export function optionNotes(session: Session): (generation: Generation, before: Generation | undefined) => string[] {
  const optionsById = new Map(entriesOf(session).map(({ id, options }) => [id, options]));
  const current = currentOptions(session);
  return ({ id, outcome }, before) => {
    const [options, earlier] = [optionsById.get(id), before && optionsById.get(before.id)];
    if (!options) return [];
    const changed = earlier ? differences(earlier, options).map((name) => shown(name, options[name])) : [];
    const toUndo = outcome === 'applied' ? differences(current, options) : [];
    return [
      ...(changed.length > 0 ? [`changed: ${changed.join(', ')}`] : []),
      ...(toUndo.length > 0 ? [`to go back to it: ${commandFor(session.hook.application, toUndo, options)}`] : []),
    ];
  };
}

import type { HookContext } from '../context.js';
import { endsFor } from '../membership.js';
import { secretContent, secretIdOf } from '../secret-content.js';
import { canRead, manages, owns, readSecret, ROTATION_MS, type SecretChanges } from '../secrets.js';
import { applicationOf, type Bag } from '../state.js';
import { ModelError } from '../types.js';
import { RELATION_OPTION, UsageError, type Call, type Tool } from './command.js';
import { timestamp } from './output.js';

const CHANGE_OPTIONS = ['owner=', 'label=', 'description=', 'expire=', 'rotate=', 'file='];
const UNIT_MS: Record<string, number> = { h: 3_600_000, m: 60_000, s: 1000, ms: 1 };

function idArgument(call: Call): string {
  const uri = call.required(0, 'missing secret URI');
  const id = secretIdOf(uri);
  if (id === undefined) throw new UsageError(`secret URI "${uri}" not valid`);
  return id;
}

/** A Go duration or an RFC 3339 time. */
function expiry(text: string, now: number): number {
  if (/^(\d+(\.\d+)?(h|ms|m|s))+$/.test(text)) {
    const parts = [...text.matchAll(/([\d.]+)([a-z]+)/g)];
    return parts.reduce((time, [, count, unit = '']) => time + Number(count) * (UNIT_MS[unit] ?? 0), now);
  }
  const time = /^\d{4}-\d\d-\d\dT.+(Z|[+-]\d\d:\d\d)$/.test(text) ? Date.parse(text) : NaN;
  if (Number.isNaN(time)) throw new UsageError(`expire time or duration "${text}" not valid`);
  return time;
}

/** Only what was given, so that the result can be spread over earlier changes. */
function changesGiven(context: HookContext, call: Call, pairs: string[]): SecretChanges {
  const [owner = 'application', label, description, expire, rotate, file] = CHANGE_OPTIONS.map(
    (option) => call.value(option.slice(0, -1)) || undefined,
  );
  if (!['application', 'app', 'unit'].includes(owner)) throw new UsageError(`secret owner "${owner}" not valid`);
  if (rotate && !ROTATION_MS.has(rotate)) throw new UsageError(`rotate policy "${rotate}" not valid`);
  let content: Bag;
  try {
    content = new Map(Object.entries(secretContent(pairs, file, (path) => call.readFile(path))));
  } catch (error) {
    throw error instanceof ModelError ? new UsageError(error.message, { cause: error }) : error;
  }
  return {
    ...(content.size > 0 && { content }),
    ...(label && { label }),
    ...(description && { description }),
    ...(rotate && { rotate }),
    ...(expire && { expires: expiry(expire, context.world.now()) }),
  };
}

/** Refuses a follower for its application's secret. Gives whether the secret is this unit's to manage. */
function checkManager(context: HookContext, id: string): boolean {
  const secret = context.secrets.created.get(id) ?? context.world.state.secrets.get(id);
  if (!secret || !owns(context.unit, secret)) return false;
  if (secret.owner !== context.unit.name && !context.isLeader()) throw new ModelError('this unit is not the leader');
  return true;
}

function managedId(context: HookContext, call: Call): string {
  const id = idArgument(call);
  if (!checkManager(context, id)) throw new ModelError(`secret "${id}" not found`);
  return id;
}

function secretGet(context: HookContext, call: Call): unknown {
  const { world, unit, secrets } = context;
  const options = { label: call.value('label') || undefined, peek: call.flag('peek'), refresh: call.flag('refresh') };
  if (options.peek && options.refresh) throw new UsageError('specify one of --peek or --refresh but not both');
  if (call.args.length === 0 && !options.label) throw new UsageError('require either a secret URI or label');
  const id = call.args.length > 0 ? idArgument(call) : secrets.idLabelled(options.label ?? '');
  if (id === undefined) throw new ModelError(`consumer label "${options.label}" not found`);
  let content = secrets.created.get(id)?.content;
  if (!content) {
    const secret = world.state.secrets.get(id);
    if (!secret || secrets.removes(id)) throw new ModelError(`secret "secret:${id}" not found`);
    if (!canRead(unit, secret)) throw new ModelError('permission denied');
    const pending = secrets.updated.get(id);
    content = readSecret(world, unit, secret, call.args.length > 0 ? options : { ...options, label: undefined });
    if (options.peek || options.refresh) content = pending?.content ?? content;
    if (options.refresh && pending?.content) secrets.followed.add(id);
  }
  const key = call.args[1];
  if (key === undefined) return content;
  const value = content.get(key.replace(/#base64$/, ''));
  if (value === undefined) throw new ModelError(`secret key value "${key}" not found`);
  return key.endsWith('#base64') ? Buffer.from(value).toString('base64') : value;
}

function secretInfoGet(context: HookContext, call: Call): unknown {
  const { world, unit, secrets } = context;
  const label = call.value('label');
  if (call.args.length === 0 && !label) throw new UsageError('require either a secret URI or label');
  if (call.args.length > 0 && label) throw new UsageError('specify either a secret URI or label but not both');
  const id = label ? (secrets.idLabelled(label) ?? '') : idArgument(call);
  const stored = world.state.secrets.get(id);
  const secret = stored ? { ...stored, ...secrets.updated.get(id) } : secrets.created.get(id);
  if (!secret || !manages(world, unit, secret) || secrets.removes(id))
    throw new ModelError(`secret "${label ?? id}" not found`);
  const expires = secret.expires ?? stored?.revisions.get(stored.latest)?.expires;
  const access = [...(stored?.grants ?? [])].map(([to, { relationId }]) => ({
    target: `${to.includes('/') ? 'unit' : 'application'}-${to.replace('/', '-')}`,
    scope: `relation-${world.state.relations
      .get(relationId ?? -1)
      ?.key.replaceAll(':', '.')
      .replace(' ', '#')}`,
    role: 'view',
  }));
  const info = {
    revision: stored?.latest ?? 1,
    label: secret.label ?? '',
    owner: secret.owner === unit.name ? 'unit' : 'application',
    description: secret.description || undefined,
    rotation: secret.rotate,
    expiry: expires && timestamp(expires),
    rotates: stored?.rotateAt && timestamp(stored.rotateAt),
    access: access.length > 0 ? access : undefined,
  };
  return { [id]: info };
}

function remoteApplication(context: HookContext, call: Call): string {
  return endsFor(call.relation(context).relation, context.unit.application).remote.application;
}

export const secretTools: Record<string, Tool> = {
  'secret-add': {
    usage: '[key[#base64|#file]=value...]',
    options: CHANGE_OPTIONS,
    run(context, call) {
      const { world, unit, secrets } = context;
      const changes = changesGiven(context, call, call.args);
      if (!changes.content) throw new UsageError('missing secret value or filename');
      const owner = call.value('owner') === 'unit' ? unit.name : unit.application;
      if (owner !== unit.name && !context.isLeader()) throw new ModelError('this unit is not the leader');
      const id = world.randomDigits(20, 32);
      secrets.created.set(id, { ...changes, owner });
      if (changes.label) secrets.labels.set(changes.label, id);
      return `secret://${world.state.settings.uuid}/${id}\n`;
    },
  },
  'secret-set': {
    usage: '<ID> [key[#base64|#file]=value...]',
    options: CHANGE_OPTIONS,
    run(context, call) {
      const { created, updated, labels } = context.secrets;
      const id = idArgument(call);
      const changes = changesGiven(context, call, call.args.slice(1));
      checkManager(context, id);
      const fresh = created.get(id);
      if (fresh) created.set(id, { ...fresh, ...changes });
      else updated.set(id, { ...updated.get(id), ...changes });
      if (changes.label) labels.set(changes.label, id);
    },
  },
  'secret-get': {
    usage: '<ID> [key[#base64]]',
    options: ['label=', 'peek', 'refresh'],
    formats: ['yaml', 'json'],
    maxArgs: 2,
    run: secretGet,
  },
  'secret-info-get': { usage: '<ID>', options: ['label='], formats: ['yaml', 'json'], maxArgs: 1, run: secretInfoGet },
  'secret-ids': {
    usage: '',
    formats: ['smart', 'json', 'yaml'],
    maxArgs: 0,
    run({ world, unit, secrets }) {
      const all = [...world.state.secrets, ...secrets.created];
      const ids = all.filter(([id, secret]) => manages(world, unit, secret) && !secrets.removes(id)).map(([id]) => id);
      return ids.length === 0 ? null : ids;
    },
  },
  'secret-grant': {
    usage: '<ID>',
    options: [RELATION_OPTION, 'unit='],
    maxArgs: 1,
    run(context, call) {
      const application = remoteApplication(context, call);
      const to = call.value('unit') ?? application;
      if (applicationOf(to) !== application)
        throw new UsageError(`cannot specify unit "${to}" in relation to "${application}"`);
      context.secrets.access.push({ id: managedId(context, call), to, relationId: call.relation(context).relation.id });
    },
  },
  'secret-revoke': {
    usage: '<ID>',
    options: [RELATION_OPTION, 'app|application=', 'unit='],
    maxArgs: 1,
    run(context, call) {
      const to = call.value('unit') ?? call.value('app') ?? remoteApplication(context, call);
      context.secrets.access.push({ id: managedId(context, call), to });
    },
  },
  'secret-remove': {
    usage: '<ID>',
    options: ['revision='],
    maxArgs: 1,
    run(context, call) {
      const id = idArgument(call);
      const revision = call.value('revision') ?? '0';
      if (!/^\d+$/.test(revision))
        throw new UsageError(`invalid value "${revision}" for option --revision: parse error`);
      checkManager(context, id);
      context.secrets.removed.push({ id, revision: Number(revision) || undefined });
    },
  },
};

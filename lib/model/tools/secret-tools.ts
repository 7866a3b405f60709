import type { HookContext } from '../context.js';
import { endsFor } from '../membership.js';
import { secretContent, secretIdOf, secretModelOf } from '../secret-content.js';
import { ROTATION_PERIODS } from '../secret-timers.js';
import { canRead, readSecret, type SecretChanges } from '../secrets.js';
import { applicationOf, relationTag, tagOf, type Bag } from '../state.js';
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
  if (rotate && !ROTATION_PERIODS.has(rotate)) throw new UsageError(`rotate policy "${rotate}" not valid`);
  let content: Bag;
  try {
    content = new Map(
      Object.entries(secretContent(pairs, file, (path) => call.readFile(path), context.world.traits.secretSize)),
    );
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

/** As Juju prints it: a bare id gains `secret:`. */
function uriArgument(call: Call): string {
  return call.args[0]?.startsWith('secret:') ? call.args[0] : `secret:${idArgument(call)}`;
}

/** Refuses a unit that has lost the leadership since the operation began. One that never had it fails at the commit. */
function checkStillLeader(context: HookContext, id: string): void {
  if (context.secrets.known(id)?.owner === context.unit.application && !context.isLeader()) {
    throw new ModelError('this unit is not the leader');
  }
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
    // Only a URI with the owner's model in it leads to another model.
    const model = call.args.length > 0 ? secretModelOf(uriArgument(call)) : unit.secrets.get(id)?.model;
    const source = model === undefined ? world : world.models.get(model);
    const secret = source?.state.secrets.get(id);
    if (!secret && source === world) {
      throw new ModelError(`secret "${call.args.length > 0 ? uriArgument(call) : `secret:${id}`}" not found`);
    }
    if (!secret || !canRead(world, unit, secret, source)) throw new ModelError('permission denied');
    const pending = secrets.updated.get(id);
    content = readSecret(
      world,
      unit,
      secret,
      call.args.length > 0 ? options : { ...options, label: undefined },
      source,
    );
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
  if (!secret || !secrets.isListed(id)) throw new ModelError(`secret "${label ?? id}" not found`);
  const expires = secret.expires ?? stored?.revisions.get(stored.latest)?.expires;
  const access = [...(stored?.grants ?? [])].map(([to, { relationId }]) => ({
    target: tagOf(to),
    scope: relationTag(world.state.relations.get(relationId ?? -1)?.key ?? ''),
    role: 'view',
  }));
  const info = {
    revision: stored?.latest ?? 1,
    label: secret.label ?? '',
    owner: secret.owner === unit.name ? 'unit' : 'application',
    description: secret.description || undefined,
    rotation: secret.rotate ?? (stored && 'never'),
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
      secrets.add(id, { ...changes, owner });
      return `secret://${world.state.settings.uuid}/${id}\n`;
    },
  },
  'secret-set': {
    usage: '<ID> [key[#base64|#file]=value...]',
    options: CHANGE_OPTIONS,
    run(context, call) {
      const id = idArgument(call);
      const changes = changesGiven(context, call, call.args.slice(1));
      checkStillLeader(context, id);
      context.secrets.update(id, changes);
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
    run({ world, secrets }) {
      const ids = [...world.state.secrets.keys(), ...secrets.created.keys()].filter((id) => secrets.isListed(id));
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
      const id = idArgument(call);
      if (!context.secrets.isListed(id)) throw new ModelError(`secret "${id}" not found`);
      checkStillLeader(context, id);
      context.secrets.grant(id, { uri: uriArgument(call), to, relation: call.relation(context).relation });
    },
  },
  'secret-revoke': {
    usage: '<ID>',
    options: [RELATION_OPTION, 'app|application=', 'unit='],
    maxArgs: 1,
    run(context, call) {
      const to = call.value('unit') ?? call.value('app') ?? remoteApplication(context, call);
      const id = idArgument(call);
      checkStillLeader(context, id);
      context.secrets.revoke(id, to);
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
      checkStillLeader(context, id);
      context.secrets.remove(id, uriArgument(call), Number(revision) || undefined);
    },
  },
};

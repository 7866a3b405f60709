import { effectiveConfig } from '../config.js';
import type { HookContext } from '../context.js';
import { mergeBag, sameBag } from '../state.js';
import { ModelError, type CloudSpec, type LogLevel, type Status } from '../types.js';
import { applicationStatus, noteStatus, workloadStatus } from '../views.js';
import { ALL_FORMATS, UsageError, type Call, type Tool } from './command.js';
import { parseSettings } from './settings-file.js';

const SETTABLE_STATUSES = ['maintenance', 'blocked', 'waiting', 'active'];
const LOG_LEVELS: readonly LogLevel[] = ['TRACE', 'DEBUG', 'INFO', 'WARNING', 'ERROR', 'CRITICAL'];

function statusGet(context: HookContext, call: Call): unknown {
  const { world, application, unit } = context;
  const detailed = call.flag('include-data');
  const shown = ({ current, message }: Status): object =>
    detailed ? { status: current, message, 'status-data': {} } : { status: current };
  const bare = !detailed && (call.value('format') ?? 'smart') === 'smart';
  if (!call.flag('application')) {
    context.status ??= unit.status;
    return bare ? context.status.current : shown(context.status);
  }
  if (!context.isLeader()) throw new ModelError('finding application status: this unit is not the leader');
  const status = applicationStatus(world, application);
  const units = new Map(world.unitsOf(application).map((one) => [one.name, shown(workloadStatus(one))]));
  return bare ? status.current : { 'application-status': { ...shown(status), units } };
}

function jujuLog(context: HookContext, call: Call): void {
  const { world, unit, relationId } = context;
  call.required(0, 'no message specified');
  const module = `unit.${unit.name}.juju-log`;
  const given = call.flag('debug') ? 'DEBUG' : (call.value('l') ?? 'INFO');
  const level = LOG_LEVELS.find((name) => name === given.toUpperCase().replace(/^WARN$/, 'WARNING'));
  if (!level) world.log(unit.name, 'WARNING', module, `Specified log level of "${given}" is not valid`);
  const relation = relationId === undefined ? undefined : context.joined(relationId)?.relation;
  const prefix = relation ? `${context.relationName(relation)}: ` : '';
  world.log(unit.name, level ?? 'INFO', module, prefix + call.args.join(' '));
}

/**
 * Juju's type for a cloud has no YAML tags, so the YAML output has Go's field names and keeps empty values.
 * https://github.com/juju/juju/blob/v3.6-rc1/rpc/params/cloud.go
 */
function cloudAsYaml(cloud: CloudSpec): unknown {
  const { credential } = cloud;
  return {
    type: cloud.type,
    name: cloud.name,
    region: cloud.region ?? '',
    endpoint: cloud.endpoint ?? '',
    identityendpoint: cloud['identity-endpoint'] ?? '',
    storageendpoint: cloud['storage-endpoint'] ?? '',
    credential: credential
      ? { authtype: credential['auth-type'], attributes: credential.attrs ?? {}, redacted: credential.redacted ?? [] }
      : null,
    cacertificates: cloud.cacertificates ?? [],
    skiptlsverify: cloud['skip-tls-verify'] ?? false,
    iscontrollercloud: cloud['is-controller-cloud'] ?? false,
  };
}

export const unitTools: Record<string, Tool> = {
  'config-get': {
    usage: '[<key>]',
    options: ['all|a'],
    formats: ALL_FORMATS,
    maxArgs: 1,
    run(context, call) {
      const { options } = context.unit.charm;
      const [key] = call.args;
      if (key !== undefined && call.flag('all'))
        throw new UsageError(`cannot use argument --all together with key "${key}"`);
      const config = (context.config ??= effectiveConfig(options, context.application.settings));
      if (key !== undefined) return config.get(key);
      return call.flag('all') ? new Map([...options.keys()].map((name) => [name, config.get(name) ?? null])) : config;
    },
  },
  'is-leader': { usage: '', formats: ALL_FORMATS, maxArgs: 0, run: (context) => context.isLeader() },
  'leader-get': {
    usage: '[<key>]',
    formats: ALL_FORMATS,
    maxArgs: 1,
    run(context, { key }) {
      const settings = (context.leaderSettings ??= context.application.leaderSettings.data);
      return key === undefined ? settings : settings.get(key);
    },
  },
  'leader-set': {
    usage: '<key>=<value> [...]',
    run(context, call) {
      const { application, world } = context;
      const { leaderSettings } = application;
      const data = mergeBag(leaderSettings.data, call.pairs());
      if (!context.isLeader())
        throw new ModelError('cannot write leadership settings: cannot write settings: not the leader');
      context.leaderSettings = undefined;
      if (sameBag(data, leaderSettings.data)) return;
      application.leaderSettings = { data, version: leaderSettings.version + 1 };
      world.wake(application.units);
    },
  },
  'state-get': {
    usage: '[<key>]',
    options: ['strict'],
    formats: ALL_FORMATS,
    maxArgs: 1,
    run({ state }, call) {
      const { key } = call;
      if (key === undefined) return state.size === 0 && call.value('format') === 'json' ? null : state;
      if (call.flag('strict') && !state.has(key)) throw new ModelError(`"${key}" not found`);
      return state.get(key) ?? '';
    },
  },
  'state-set': {
    usage: 'key=value [key=value ...]',
    options: ['file='],
    run(context, call) {
      const pairs = call.pairs();
      const changes = [...parseSettings(call.fileOption()), ...pairs];
      for (const [key, value] of changes) {
        if (Buffer.byteLength(key) > 256) throw new ModelError('max allowed key length (256) exceeded');
        if (Buffer.byteLength(value) > 65_536) throw new ModelError('max allowed value length (65536) exceeded');
      }
      context.state = new Map([...context.state, ...changes]);
    },
  },
  'state-delete': {
    usage: '<key>',
    maxArgs: 1,
    run(context, { args }) {
      context.state = new Map([...context.state].filter(([key]) => key !== args[0]));
    },
  },
  'status-get': {
    usage: '',
    options: ['include-data', 'application'],
    formats: ALL_FORMATS,
    maxArgs: 0,
    run: statusGet,
  },
  'status-set': {
    usage: '<maintenance | blocked | waiting | active> [message]',
    options: ['application'],
    maxArgs: 2,
    run(context, call) {
      const name = call.required(0, 'invalid args, require <status> [message]');
      if (!SETTABLE_STATUSES.includes(name)) {
        throw new UsageError(`invalid status "${name}", expected one of [${SETTABLE_STATUSES.join(' ')}]`);
      }
      const status = context.world.status(name, call.args[1]);
      if (!call.flag('application')) Object.assign(context.unit, { status, charmSetStatus: true });
      else if (context.isLeader()) context.application.status = status;
      else throw new ModelError('this unit is not the leader');
      noteStatus(context.world, context.unit);
    },
  },
  'application-version-set': {
    usage: '<new-version>',
    maxArgs: 1,
    run({ application, unit }, call) {
      application.version = unit.version = call.required(0, 'no version specified');
    },
  },
  'juju-log': { usage: '<message>', options: ['l|log-level=', 'debug', 'format='], run: jujuLog },
  'credential-get': {
    usage: '',
    formats: ALL_FORMATS,
    maxArgs: 0,
    run({ application, world }, call) {
      if (!application.trust) throw new ModelError('cannot access cloud credentials: permission denied');
      const cloud = world.state.settings.cloud ?? { type: 'manual', name: 'local' };
      return call.value('format') === 'json' ? cloud : cloudAsYaml(cloud);
    },
  },
  'juju-reboot': {
    usage: '',
    options: ['now'],
    maxArgs: 0,
    run(context, call) {
      if (context.operation.kind === 'action')
        throw new ModelError('juju-reboot is not supported when running an action.');
      context.reboot = call.flag('now') ? 'now' : 'afterwards';
    },
  },
};

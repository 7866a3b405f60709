import type { HookContext } from './context.js';
import { endsFor } from './membership.js';
import { labelFor } from './secrets.js';

const SYSTEM_PATH = '/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin:/snap/bin';

export function operationName({ operation }: HookContext): string {
  return operation.kind === 'exec' ? 'run-commands' : operation.name;
}

/**
 * A hook's environment. As in Juju, it inherits nothing, and most variables that do not apply are set but empty.
 * https://github.com/juju/juju/blob/v3.6-rc1/worker/uniter/runner/context/context.go
 */
export function hookEnvironment(context: HookContext): Record<string, string> {
  const { world, unit, operation } = context;
  const { settings } = world.state;
  const tag = `unit-${unit.name.replace('/', '-')}`;
  const env: Record<string, string> = {
    APT_LISTCHANGES_FRONTEND: 'none',
    CHARM_DIR: `/var/lib/juju/agents/${tag}/charm`,
    CLOUD_API_VERSION: '',
    DEBIAN_FRONTEND: 'noninteractive',
    JUJU_AGENT_SOCKET_ADDRESS: `/var/lib/juju/agents/${tag}/agent.socket`,
    JUJU_AGENT_SOCKET_NETWORK: 'unix',
    JUJU_API_ADDRESSES: '',
    JUJU_AVAILABILITY_ZONE: '',
    JUJU_CHARM_DIR: `/var/lib/juju/agents/${tag}/charm`,
    JUJU_CHARM_FTP_PROXY: '',
    JUJU_CHARM_HTTPS_PROXY: '',
    JUJU_CHARM_HTTP_PROXY: '',
    JUJU_CHARM_NO_PROXY: '',
    JUJU_CONTEXT_ID: `${unit.name}-${operationName(context)}-${world.randomDigits(32, 16)}`,
    JUJU_HOOK_NAME: operation.kind === 'hook' ? operation.name : '',
    JUJU_MACHINE_ID: unit.machine,
    JUJU_METER_INFO: 'not set',
    JUJU_METER_STATUS: 'AMBER',
    JUJU_MODEL_NAME: settings.name,
    JUJU_MODEL_UUID: settings.uuid,
    JUJU_PRINCIPAL_UNIT: unit.principal ?? '',
    JUJU_SLA: 'unsupported',
    JUJU_UNIT_NAME: unit.name,
    JUJU_VERSION: settings.jujuVersion,
    LANG: 'C.UTF-8',
    PATH: `/var/lib/juju/tools/${tag}:${SYSTEM_PATH}`,
    TERM: 'tmux-256color',
    ...settings.hookEnvironment,
  };
  const relation = context.relationId === undefined ? undefined : context.joined(context.relationId)?.relation;
  if (relation) {
    const { local, remote } = endsFor(relation, unit.application);
    env.JUJU_RELATION = local.endpoint.name;
    env.JUJU_RELATION_ID = context.relationName(relation);
    env.JUJU_REMOTE_APP = (operation.kind === 'hook' ? operation.relation?.remoteApp : undefined) ?? remote.application;
    env.JUJU_REMOTE_UNIT = context.remoteUnit ?? '';
  }
  if (operation.kind === 'action') {
    env.JUJU_DISPATCH_PATH = `actions/${operation.name}`;
    env.JUJU_ACTION_NAME = operation.name;
    env.JUJU_ACTION_UUID = operation.task;
    env.JUJU_ACTION_TAG = `action-${operation.task}`;
  }
  if (operation.kind !== 'hook') return env;
  env.JUJU_DISPATCH_PATH = `hooks/${operation.name}`;
  if (operation.relation?.departingUnit) env.JUJU_DEPARTING_UNIT = operation.relation.departingUnit;
  const storage = unit.storage?.get(operation.storage ?? '');
  if (storage) {
    env.JUJU_STORAGE_ID = storage.id;
    env.JUJU_STORAGE_LOCATION = storage.location;
    env.JUJU_STORAGE_KIND = storage.kind;
  }
  if (operation.secret) {
    const source = unit.secrets.get(operation.secret.id)?.model;
    env.JUJU_SECRET_ID = `secret:${source === undefined ? '' : `//${source}/`}${operation.secret.id}`;
    env.JUJU_SECRET_LABEL = labelFor(world, unit, operation.secret.id);
    if (operation.name === 'secret-remove' || operation.name === 'secret-expired') {
      env.JUJU_SECRET_REVISION = String(operation.secret.revision);
    }
  }
  return env;
}

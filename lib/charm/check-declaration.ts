import { checkKeys, checkKnown, checkUnique, keysOf, Mistake } from '../plan/mistake.js';
import { checkAttachments, storageNames } from './attachments.js';
import { builtInActions } from './built-ins.js';
import type { ActionDeclaration, Charm, RolloutOptions } from './definition.js';
import type { Endpoint, Interface } from './interface.js';

const CHARM_KEYS = keysOf<Charm>({
  ...{ name: true, summary: true, description: true, subordinate: true, bases: true, config: true, metadata: true },
  ...{ provides: true, requires: true, peers: true, actions: true, state: true, appState: true, programs: true },
  ...{ observe: true, settings: true, inherited: true, plan: true, rollout: true, run: true, on: true },
  ...{ explain: true, storedVersion: true, migrate: true, storage: true, resources: true },
});
const ROLLOUT_KEYS = keysOf<RolloutOptions<never, never>>({
  ...{ peer: true, batches: true, leads: true, follows: true, watches: true, reportsTo: true },
  ...{ shared: true, mustMatch: true, soak: true },
});
const ENDPOINT_KEYS = keysOf<Endpoint>({ interface: true, limit: true, optional: true, scope: true, keepBags: true });
const INTERFACE_KEYS = keysOf<Interface>({ name: true, provider: true, requirer: true });
const ACTION_KEYS = keysOf<ActionDeclaration>({ description: true, params: true, revealsSecrets: true });

/** https://documentation.ubuntu.com/juju/3.6/reference/hook/ */
const UNIT_HOOKS = [
  ...['install', 'start', 'config-changed', 'upgrade-charm', 'update-status', 'leader-elected', 'stop', 'remove'],
  ...['secret-changed', 'secret-rotate', 'secret-expired', 'secret-remove'],
];
const RELATION_EVENTS = ['created', 'joined', 'changed', 'departed', 'broken'];

function checkEndpoints({ provides = {}, requires = {}, peers = {}, rollout = {} }: Charm): void {
  const endpoints = [provides, requires, peers].flatMap((each) => Object.entries(each));
  checkUnique(
    'endpoint name',
    endpoints.map(([name]) => name),
  );
  for (const [name, endpoint] of endpoints) {
    checkKeys(`the endpoint ${name}`, endpoint, ENDPOINT_KEYS);
    checkKeys(`the interface of ${name}`, endpoint.interface, INTERFACE_KEYS);
    for (const side of ['provider', 'requirer'] as const)
      checkKeys(`the ${side} of ${name}`, endpoint.interface[side], ['unit', 'app']);
  }
  checkKeys('rollout', rollout, ROLLOUT_KEYS);
  for (const role of ['peer', 'leads', 'follows', 'watches', 'reportsTo'] as const) {
    const name = rollout[role];
    const known = Object.keys(role === 'peer' ? peers : { ...provides, ...requires });
    if (name !== undefined) checkKnown(name, known, () => `rollout.${role} is ${name}, which is not such an endpoint`);
  }
}

function checkActions({ name: charm, actions = {}, run = {}, explain = {} }: Charm): void {
  const names = Object.keys(actions);
  checkUnique('action', [...Object.keys(builtInActions), ...names]);
  for (const [name, action] of Object.entries(actions)) checkKeys(`the action ${name}`, action, ACTION_KEYS);
  checkKeys('run', run, names);
  checkKeys('explain', explain, ['show-config', 'rollout-status']);
  const unhandled = names.filter((name) => !run[name]);
  if (unhandled.length > 0) throw new Mistake(`${charm} declares ${unhandled.join(', ')} with no handler in "run"`);
}

function checkHandlers(charm: Charm): void {
  const { on = {}, provides, requires, peers } = charm;
  const endpoints = Object.keys({ ...provides, ...requires, ...peers });
  checkKeys('on', on, [
    ...UNIT_HOOKS,
    ...endpoints.flatMap((name) => RELATION_EVENTS.map((event) => `${name}-relation-${event}`)),
    ...storageNames(charm).flatMap((name) => [`${name}-storage-attached`, `${name}-storage-detaching`]),
  ]);
}

export const NO_SIDECARS = 'Kubernetes sidecar charms are not supported; charmkit makes machine charms';

/** Throws a `Mistake` for the first slip. */
export function checkDeclaration(charm: Charm): void {
  if ('containers' in charm) throw new Mistake(`the charm has containers, but ${NO_SIDECARS}`);
  checkKeys('the charm', charm, CHARM_KEYS);
  checkEndpoints(charm);
  checkActions(charm);
  checkAttachments(charm);
  checkHandlers(charm);
}

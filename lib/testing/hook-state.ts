import type { CharmRevision, CloudSpec, ConfigValue, Databag, Hook } from '../model/index.js';
import type { MemoryMachine } from './memory-machine.js';

/**
 * One relation, as `runHook` takes it and gives it back. `unitData` and `appData` are the charm's own bags.
 *
 * @example
 * await runHook(charm, 'db-relation-changed', {
 *   relations: [{ endpoint: 'db', remoteUnits: { 'database/0': { port: '5432' } } }],
 * });
 */
export interface RelationState {
  endpoint: string;
  /** Default: the next free one. */
  id?: number;
  /** Default: the application of `remoteUnits`, or else `remote<id>`. */
  remoteApp?: string;
  /** The units that have joined, peers too, each with its bag. */
  remoteUnits?: Record<string, Databag>;
  /** Not for peers, whose one application bag is `appData`. */
  remoteAppData?: Databag;
  unitData?: Databag;
  appData?: Databag;
}

/**
 * One Juju secret that the unit owns or may read.
 *
 * @example
 * const uri = 'secret:cs1v2b7mp25c77tq3rp0';
 * await runHook(charm, 'config-changed', { config: { login: uri }, secrets: [{ uri, content: { password: 'x' } }] });
 */
export interface SecretState {
  uri: string;
  /** The latest revision. */
  content: Databag;
  /** The revision that the unit has pinned, if it has read the secret. */
  tracked?: Databag;
  /** Without an owner, it is someone else's and granted to this application. */
  owner?: 'app' | 'unit';
  label?: string;
  /** For an owned secret: its policy, such as `daily`, and when its latest revision expires. */
  rotate?: string;
  expires?: number;
  /** For an owned secret: applications or units, each with the relation that carries the grant. */
  grants?: { to: string; relationId?: number }[];
}

/**
 * What unit 0 of a charm finds when a hook starts. Every field has a default.
 *
 * @example
 * await runHook(charm, 'config-changed', { leader: false, config: { port: 8080 } });
 */
export interface HookState {
  /** Default: true. */
  leader?: boolean;
  config?: Record<string, ConfigValue>;
  /** Giving one trusts the application. */
  cloud?: CloudSpec;
  /** Peer relations exist whether or not they are listed. */
  relations?: readonly RelationState[];
  secrets?: readonly SecretState[];
  /** The ids of the attached storage, such as `data/0`. Default: the fewest instances that the charm allows. */
  storage?: readonly string[];
  /** The content of each attached resource, by name. */
  resources?: Record<string, string>;
  /** As `state-get` gives it. */
  stored?: Databag;
  status?: { name: string; message: string };
  ports?: readonly string[];
  /** Changed in place. Default: a new one. */
  machine?: MemoryMachine;
}

/**
 * The hook or action to run. A hook's name is enough when it can be about only one relation, remote unit, secret or storage.
 *
 * @example
 * await runHook(charm, 'install');
 * await runHook(charm, { hook: 'db-relation-departed', remoteUnit: 'database/1' }, state);
 * await runHook(charm, { action: 'greet', params: { name: 'Ada' } });
 */
export type HookEvent =
  | string
  | { hook: string; relation?: number; remoteUnit?: string; secret?: string; revision?: number; storage?: string }
  | { action: string; params?: Record<string, unknown> };

export type StagedRelation = Required<RelationState> & { peer: boolean };

const UNIT_HOOKS =
  /^(install|start|config-changed|upgrade-charm|update-status|stop|remove|leader-(elected|settings-changed)|charmkit-wake)$/;
const RELATION_HOOK = /^(.+)-relation-(created|joined|changed|departed|broken)$/;

export function impossible(reason: string, cause?: unknown): Error {
  return new Error(`Juju could not produce this state: ${reason}`, { cause });
}

function checkBags({ endpoint, remoteUnits, remoteAppData, unitData, appData }: StagedRelation): void {
  for (const bag of [remoteAppData, unitData, appData, ...Object.values(remoteUnits)]) {
    for (const [key, value] of Object.entries(bag)) {
      if (typeof value === 'string' && value !== '') continue;
      throw impossible(
        `"${key}" on ${endpoint} is ${JSON.stringify(value)}, but a bag holds only text that is not empty`,
      );
    }
  }
}

/** The relations with their defaults, unlisted peer relations among them. */
export function stagedRelations(charm: CharmRevision, given: readonly RelationState[]): StagedRelation[] {
  const peers = [...charm.endpoints.values()].filter(({ role }) => role === 'peer').map(({ name }) => name);
  const unlisted = peers.filter((name) => !given.some(({ endpoint }) => endpoint === name));
  let free = Math.max(peers.length - 1, ...given.map(({ id }) => id ?? 0)) + 1;
  const all: RelationState[] = [...given, ...unlisted.map((endpoint) => ({ endpoint }))];
  const staged = all.map((relation): StagedRelation => {
    const { endpoint, remoteUnits = {}, remoteAppData = {}, unitData = {}, appData = {} } = relation;
    if (!charm.endpoints.has(endpoint)) {
      throw impossible(`${charm.name} has no endpoint "${endpoint}"; it has ${[...charm.endpoints.keys()].join(', ')}`);
    }
    const peer = peers.includes(endpoint);
    const id = relation.id ?? (peer ? peers.indexOf(endpoint) : free++);
    if (peer && id !== peers.indexOf(endpoint))
      throw impossible(`the peer relation ${endpoint} has the id ${peers.indexOf(endpoint)}`);
    const names = Object.keys(remoteUnits);
    const remoteApp = relation.remoteApp ?? (peer ? charm.name : (names[0]?.split('/')[0] ?? `remote${id}`));
    if (peer !== (remoteApp === charm.name))
      throw impossible(`${endpoint} cannot relate ${charm.name} to ${remoteApp}`);
    if (peer && Object.keys(remoteAppData).length > 0) throw impossible(`peers on ${endpoint} share one bag, appData`);
    const stranger = names.find(
      (name) => name.replace(/\/(0|[1-9]\d*)$/, '/') !== `${remoteApp}/` || name === `${charm.name}/0`,
    );
    if (stranger !== undefined) throw impossible(`"${stranger}" is not a remote unit of ${remoteApp} on ${endpoint}`);
    return { endpoint, id, peer, remoteApp, remoteUnits, remoteAppData, unitData, appData };
  });
  for (const relation of staged) {
    checkBags(relation);
    if (staged.find(({ id }) => id === relation.id) !== relation)
      throw impossible(`two relations have the id ${relation.id}`);
  }
  return staged;
}

function only<T>(candidates: readonly T[], hook: string, what: string): T {
  const [first] = candidates;
  if (first === undefined) throw impossible(`${hook} needs a ${what}, and the state has none that fits`);
  if (candidates.length > 1) throw new Error(`${hook} could be about more than one ${what}: name it in the event`);
  return first;
}

/** The hook that the event stands for, if Juju could run it in this state. */
export function stagedHook(
  event: Extract<HookEvent, { hook: string }>,
  state: HookState,
  relations: readonly StagedRelation[],
): Hook {
  const { hook: name } = event;
  const leader = state.leader ?? true;
  if (name === (leader ? 'leader-settings-changed' : 'leader-elected')) {
    throw impossible(`${name} does not run on ${leader ? 'the leader' : 'a unit that is not the leader'}`);
  }
  if (name === 'install' && state.relations?.length) throw impossible('a unit has entered no relation in install');
  if (UNIT_HOOKS.test(name)) return { kind: 'hook', name };

  if (/^secret-(changed|rotate|expired|remove)$/.test(name)) {
    const fitting = (state.secrets ?? []).filter(({ uri, owner, tracked }) => {
      const concerned = name === 'secret-changed' ? tracked : owner === 'unit' || (owner === 'app' && leader);
      return concerned && uri === (event.secret ?? uri);
    });
    const { uri } = only(fitting, name, name === 'secret-changed' ? 'tracked secret' : 'secret that this unit manages');
    return { kind: 'hook', name, secret: { id: uri.slice(-20), revision: event.revision ?? 1 } };
  }

  const [, store] = /^(.+)-storage-(?:attached|detaching)$/.exec(name) ?? [];
  if (store !== undefined) {
    const fitting = (state.storage ?? []).filter((id) => id.startsWith(`${store}/`) && id === (event.storage ?? id));
    return { kind: 'hook', name, storage: only(fitting, name, 'storage instance') };
  }

  const [, endpoint = '', matched] = RELATION_HOOK.exec(name) ?? [];
  if (!matched) throw impossible(`there is no hook "${name}"`);
  const kind = matched as NonNullable<Hook['relation']>['event'];
  const fitting = relations.filter((one) => one.endpoint === endpoint && one.id === (event.relation ?? one.id));
  const { id, remoteApp, remoteUnits } = only(fitting, name, 'relation');
  const members = Object.keys(remoteUnits);
  if ((kind === 'created' || kind === 'broken') && members.length > 0) throw impossible(`${name} sees no remote units`);
  const aboutUnit = kind === 'joined' || kind === 'departed' || event.remoteUnit !== undefined;
  const named = members.filter((member) => member === (event.remoteUnit ?? member));
  const remoteUnit = aboutUnit ? only(named, name, 'remote unit') : undefined;
  const departingUnit = kind === 'departed' ? remoteUnit : undefined;
  return { kind: 'hook', name, relation: { id, endpoint, event: kind, remoteApp, remoteUnit, departingUnit } };
}

import { charmFiles } from '../charm/metadata.js';
import { UNIT_STATE_KEY, type StoredUnitState } from '../charm/stored.js';
import type { Charm } from '../index.js';
import { fileInput } from '../juju/tools.js';
import { ModelError, StagedModel, type Hook, type LogEntry, type Run, type Task } from '../model/index.js';
import { MODEL_UUID } from './engine.js';
import { boundaryOf, execute, WAKE_HOOK, type HookRecord } from './execution.js';
import { Faults } from './faults.js';
import {
  impossible,
  stagedHook,
  stagedRelations,
  type HookEvent,
  type HookState,
  type RelationState,
  type SecretState,
  type StagedRelation,
} from './hook-state.js';
import { MemoryMachine, type Effect } from './memory-machine.js';
import { download, makeMountPoint, unmount } from './mounts.js';
import { mustCall } from './stand-in.js';

/** The state after a hook, and what the hook did. Pass it to `runHook` as the state for the next hook. */
export interface HookResult extends Required<Omit<HookState, 'cloud'>>, Pick<HookState, 'cloud'> {
  /** The changes that this hook made to the machine. */
  effects: Effect[];
  /** What this hook logged. */
  log: LogEntry[];
  /** Seconds until the wake-up that the hook asked for. */
  wakeAfter?: number;
  /** The action's outcome. */
  task?: Task;
}

/** Marks every hook that is due as done, without running it. */
function skipHooks(model: StagedModel): void {
  for (let unit = model.pick(); unit !== undefined; unit = model.pick()) model.begin(unit)?.finish({ exitCode: 0 });
}

function addRemoteUnits(model: StagedModel, application: string, names: string[]): void {
  for (const name of names.filter((each) => !model.application(application).units.includes(each))) {
    model.setNextNumber(`unit ${application}`, Number(name.split('/')[1]));
    model.startMachine(model.unit(model.addUnits(application)[0] ?? name).machine);
  }
}

/** A test may add or drop a relation, storage or a resource between two calls, with no hook to tell the charm. */
function withoutWhatIsKnown(stored: Record<string, string>): Record<string, string> {
  const text = stored[UNIT_STATE_KEY];
  return text
    ? {
        ...stored,
        [UNIT_STATE_KEY]: JSON.stringify({
          ...JSON.parse(text),
          relations: undefined,
          storage: undefined,
          resources: undefined,
        }),
      }
    : stored;
}

const hasDeferredWrites = (stored: Record<string, string>): boolean =>
  (JSON.parse(stored[UNIT_STATE_KEY] ?? '{}') as Partial<StoredUnitState>).deferredWrites === true;

function stageRelations(model: StagedModel, name: string, relations: StagedRelation[]): void {
  const { endpoints } = model.application(name).charm;
  const offered = { provides: {}, requires: {} } as Record<'provides' | 'requires', Record<string, unknown>>;
  for (const [endpoint, { role, interface: protocol }] of endpoints) {
    if (role !== 'peer' && protocol !== 'juju-info')
      offered[role === 'requirer' ? 'provides' : 'requires'][endpoint] = protocol;
  }
  for (const { id, peer, endpoint, remoteApp, remoteUnits } of relations) {
    if (!model.applications().some((application) => application.name === remoteApp)) {
      model.deploy({ metadata: { name: remoteApp, ...offered }, ref: '' }, { units: 0 });
    }
    addRemoteUnits(model, remoteApp, Object.keys(remoteUnits));
    if (peer) continue;
    model.setNextNumber('relation', id);
    model.relate(
      `${name}:${endpoint}`,
      `${remoteApp}:${endpoints.get(endpoint)?.interface === 'juju-info' ? 'juju-info' : endpoint}`,
    );
  }
  skipHooks(model);
  for (const { id, remoteApp, remoteUnits, remoteAppData, unitData, appData } of relations) {
    model.putBag(id, `${name}/0`, unitData);
    model.putBag(id, name, appData);
    model.putBag(id, remoteApp, remoteAppData);
    for (const [unit, bag] of Object.entries(remoteUnits)) model.putBag(id, unit, bag);
  }
}

function stageUnit(model: StagedModel, name: string, state: HookState, installing: boolean): void {
  const { stored = {}, status, ports = [], secrets = [] } = state;
  const unit = `${name}/0`;
  for (const { owner, grants = [], ...secret } of secrets) {
    const ownership = owner ? { owner: owner === 'app' ? name : unit, grants } : { grants: [{ to: name }] };
    model.putSecret({ ...secret, ...ownership, reader: unit });
  }
  if (!installing) skipHooks(model);
  model.enqueueExec(unit, 'stage', { local: true });
  const run = model.begin(unit) as Run;
  const juju = boundaryOf(run);
  mustCall(juju, 'state-set', ['--file', '-'], fileInput(withoutWhatIsKnown(stored)));
  if (status && !['unknown', 'terminated'].includes(status.name))
    mustCall(juju, 'status-set', [status.name, '--', status.message]);
  for (const port of ports) mustCall(juju, 'open-port', [port]);
  const { error } = run.finish({ exitCode: 0 });
  if (error !== undefined) throw new ModelError(error);
}

function relationsAfter(model: StagedModel, name: string, relations: StagedRelation[], hook?: Hook): RelationState[] {
  const about = hook?.relation;
  return relations
    .filter(({ id }) => hook?.name !== 'install' && !(about?.id === id && about.event === 'broken'))
    .map(({ id, endpoint, remoteApp, remoteUnits, remoteAppData }) => {
      const ours = model.relation(id).ends.find(({ application }) => application === name);
      const staying = Object.entries(remoteUnits).filter(([unit]) => about?.id !== id || unit !== about.departingUnit);
      const own = { unitData: ours?.units[`${name}/0`], appData: ours?.data };
      return { endpoint, id, remoteApp, remoteUnits: Object.fromEntries(staying), remoteAppData, ...own };
    });
}

function secretsAfter(model: StagedModel, name: string): SecretState[] {
  return model.secrets().map(({ id, uri, owner, label, revision, revisions, grants, rotate, expires }) => {
    const tracking = model.tracking(`${name}/0`, id);
    const contentAt = (number?: number): SecretState['tracked'] =>
      revisions.find((each) => each.revision === number)?.content;
    const common = { uri, content: contentAt(revision) ?? {}, tracked: contentAt(tracking?.revision) };
    if (owner === undefined) return { ...common, label: tracking?.label || undefined };
    return { ...common, owner: owner === name ? 'app' : 'unit', label: label || undefined, grants, rotate, expires };
  });
}

/**
 * Runs one hook or action on unit 0 of a charm: state goes in, and state comes out.
 *
 * No other hook runs, so use `TestModel` to follow a change across units. It throws if Juju could not produce the state,
 * if the hook fails, or if the charm has a mistake such as an unknown key in its plan.
 *
 * @example
 * const first = await runHook(charm, 'config-changed', { config: { port: 8080 } });
 * assert.equal(first.machine.readFile('/etc/site.conf'), 'listen 8080');
 *
 * // The result is the state for the next hook.
 * const second = await runHook(charm, 'update-status', first);
 * assert.deepEqual(second.effects, []);
 */
export async function runHook(charm: Charm, given: HookEvent, state: HookState = {}): Promise<HookResult> {
  const { leader = true, config = {}, cloud, resources = {}, machine = new MemoryMachine() } = state;
  const event = typeof given === 'string' ? { hook: given } : given;
  const { name } = charm;
  const unit = `${name}/0`;
  // From the secrets that exist, so that a new one does not get the id of an old one.
  const seed = (state.secrets ?? []).reduce((sum, { uri }) => (sum * 31 + parseInt(uri.slice(-6), 32)) % 2 ** 32, 1);
  const host = {
    now: () => machine.now(),
    download: (content: string, _id: string, path: string) => download(machine, content, path),
  };
  const model = new StagedModel(host, { name: 'test', uuid: MODEL_UUID, cloud }, seed);
  let relations: StagedRelation[];
  let hook: Hook | undefined;
  try {
    const deployed = model.deploy({ ...charmFiles(charm), ref: '' }, { units: 0, config, resources, trust: !!cloud });
    relations = stagedRelations(deployed.charm, state.relations ?? []);
    model.standAlone(name);
    model.startMachine(model.unit(model.addUnits(name)[0] ?? unit).machine, { address: machine.address });
    const storage = state.storage ?? model.unit(unit).storage.map(({ id }) => id);
    model.putStorage(unit, storage);
    hook = 'hook' in event ? stagedHook(event, { ...state, storage }, relations) : undefined;
    if (hook?.name !== 'install') stageRelations(model, name, relations);
    if (!leader) model.setLeader(model.application(name).units[1] ?? model.addUnits(name)[0] ?? unit);
    stageUnit(model, name, state, hook?.name === 'install');
  } catch (error) {
    throw error instanceof ModelError ? impossible(error.message, error) : error;
  }

  const task = 'action' in event ? model.enqueueAction(unit, event.action, event.params) : undefined;
  if (hook?.relation?.event === 'broken') model.removeRelation(hook.relation.id);
  if (hook) model.queueHook(unit, hook);
  const [effectsBefore, logBefore] = [machine.effects.length, model.log().length];
  const storageBefore = model.unit(unit).storage;
  for (const instance of storageBefore) makeMountPoint(machine, instance);
  machine.wakeDelay = undefined;
  async function runNext(): Promise<HookRecord> {
    const { record, mistake } = await execute(model.begin(unit) as Run, charm, machine, new Faults());
    if (mistake) throw new Error(`${record.name}: ${mistake}`);
    return record;
  }
  let record = await runNext();
  // The framework leaves grants to the wake-up that follows at once. To a test they are part of the hook's outcome.
  if (record.result !== 'failed' && hook && hasDeferredWrites(model.unit(unit).state)) {
    machine.wakeDelay = undefined;
    model.enqueueExec(unit, `JUJU_DISPATCH_PATH=hooks/${WAKE_HOOK} ./dispatch`, { local: true });
    record = await runNext();
  }
  const log = model.log().slice(logBefore);
  if (record.result === 'failed') {
    const errors = log.filter(({ level }) => level === 'ERROR').map(({ message }) => message);
    throw new Error([`${record.name} failed: ${record.error}`, ...errors].join('\n'));
  }
  const { workload, ports, state: stored } = model.unit(unit);
  const storage = model.unit(unit).storage.map(({ id }) => id);
  for (const instance of storageBefore) if (!storage.includes(instance.id)) unmount(machine, instance);
  return {
    ...{ leader, config, cloud, machine, ports, stored, storage, resources, log, task },
    relations: relationsAfter(model, name, relations, hook),
    secrets: secretsAfter(model, name),
    status: { name: workload.current, message: workload.message },
    effects: machine.effects.slice(effectsBefore),
    wakeAfter: machine.wakeDelay,
  };
}

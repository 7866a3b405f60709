// Snapshots and restores. A ConfigMap is written on each side of a snapshot, to tell which data the cluster ends with.
import { ETCD_DATA } from '../../../charms/shared/kubernetes/components/etcd.js';
import type { Context, Event, Lasting } from './events.js';
import { CONTROL_PLANE, type Site } from './site.js';
import { must } from './violation.js';

const LEADER = `${CONTROL_PLANE}/leader`;
const COPY = '/home/ubuntu/saved.db';
/** Untrue of a snapshot that this cluster took. */
const FALSE_REFUSAL = /damaged|cannot be restored here: (it is of|nothing in)/;

interface Saved {
  file: { content: string; mode: number };
  notes: string;
}
const saved = new WeakMap<Site, Saved>();

function note({ site, number }: Context, side: string): void {
  if (site.servingApi().length === 0 || site.restore) return;
  site.kubernetes.store.put({
    apiVersion: 'v1',
    kind: 'ConfigMap',
    metadata: { name: `${side}-${number}`, namespace: 'notes' },
  });
}

const notesIn = ({ kubernetes }: Site) =>
  kubernetes.store
    .list('configmaps', 'notes')
    .map(({ metadata }) => metadata.name)
    .join();

/** The operator keeps a copy of the file away from the machine. */
async function takeSnapshot(context: Context): Promise<string> {
  const { site, operator, random } = context;
  const unit = random.pick(site.alive(CONTROL_PLANE));
  note(context, 'before');
  const { done, told, results } = await operator.run(unit, 'snapshot');
  if (done) saved.set(site, { file: site.model.machine(unit).files.get(results.path), notes: notesIn(site) });
  note(context, 'after');
  return told;
}

/** Runs the action, and checks the data with which the new etcd starts. */
async function restore({ site, operator, workload, tell }: Context, params: object, notes: string) {
  const outcome = await operator.run(LEADER, 'restore', { ...params, confirm: true });
  must(!FALSE_REFUSAL.test(outcome.told), 'restore', () => outcome.told);
  if (!outcome.done) return outcome;
  workload.endanger();
  const founder = /start a new etcd on (\S+);/.exec(outcome.results.steps)[1];
  site.restore = { founder };
  site.kubernetes.backups.onRestore = () => {
    tell('the restored etcd starts');
    workload.endanger();
    site.restore = undefined;
    site.restores.push({ found: notesIn(site), wanted: notes });
  };
  return outcome;
}

/** Waits for the new etcd. If the unit that is to start it is being removed, it does as the refusal says. */
function awaitRestore({ site }: Context, told: string): Lasting {
  return {
    told,
    end() {
      const { founder } = site.restore ?? {};
      if (founder === undefined) return 'the restore has ended';
      if (site.alive(CONTROL_PLANE).includes(founder)) return undefined;
      const isHeld = site.units(CONTROL_PLANE).some(({ workload }) => workload.message.startsWith('restoring'));
      if (isHeld) return undefined;
      site.restore = undefined;
      return `the restore was given up with ${founder}`;
    },
  };
}

export const BACKUPS: Record<string, Event> = {
  snapshot: takeSnapshot,
  'backup-schedule': ({ operator, random: { pick } }) =>
    operator.set(CONTROL_PLANE, 'backup-interval', pick(['10m', '1h', 'off', null])),

  async 'restore-snapshot'(context) {
    const { site } = context;
    if (site.restore) return undefined;
    const before = saved.has(site) ? [] : [await takeSnapshot(context)];
    if (!saved.has(site)) return before[0];
    const { file, notes } = saved.get(site);
    site.model.machine(LEADER).files.set(COPY, file);
    const { done, told } = await restore(context, { snapshot: COPY }, notes);
    const story = [...before, told].join('\n');
    return done ? awaitRestore(context, story) : story;
  },

  /** All voters but one lose their power, and the operator takes them for lost. They may come back all the same. */
  async 'restore-quorum'(context) {
    const { site, workload, random } = context;
    const { model } = site;
    const voters = site.voters().flatMap(({ machine }) => (machine && site.unitOn(machine)) ?? []);
    const isSound = ({ name, life }) =>
      life === 'alive' && site.hasPower(name) && model.machine(name).fileMode(ETCD_DATA) !== undefined;
    if (site.restore || voters.length < 2 || !voters.every(isSound)) return undefined;
    const survivor = random.pick(voters).name;
    const lost = voters.map(({ name }) => name).filter((name) => name !== survivor);
    note(context, 'written');
    workload.endanger();
    for (const unit of lost) {
      site.dark.set(model.machine(unit), model.now());
      model.powerOff(unit);
    }
    model.setLeader(survivor);
    const { told } = await restore(context, {}, notesIn(site));
    const restoring = awaitRestore(context, `the power fails on ${lost.join(', ')}\n${told}`);
    const isForGood = random.pick([true, false]);
    return {
      told: restoring.told,
      end() {
        const listed = lost.filter((unit) => model.units().some(({ name }) => name === unit));
        const holdsData = site.voters().some(({ machine }) => machine && !site.dark.has(machine));
        const isRemoved = isForGood && holdsData && site.alive(CONTROL_PLANE).includes(survivor);
        for (const unit of listed.filter((name) => !site.hasPower(name))) {
          site.dark.delete(model.machine(unit));
          if (isRemoved) model.removeUnit(unit, { force: true });
          else model.powerOn(unit);
          context.tell(isRemoved ? `juju remove-unit ${unit} --force` : `the power returns on ${unit}`);
        }
        return restoring.end();
      },
    };
  },
};

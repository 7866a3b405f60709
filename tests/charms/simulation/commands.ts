// What an operator does.
import { setPassword } from '../../../lib/local/azure/index.js';
import { BACKUPS } from './backups.js';
import type { Context, Event, Lasting } from './events.js';
import { channelOf, DEFAULT_RANGE } from './operator.js';
import { ROTATIONS } from './rotation.js';
import {
  API_SERVER,
  APPLICATIONS,
  CONTROL_PLANE,
  INTEGRATOR,
  KUBE_CONTROL,
  KUBELET,
  NODES,
  RELATIONS,
  WORKER,
} from './site.js';

const NEWEST_MINOR = 36;
const MOST_UNITS = { [INTEGRATOR]: 2, [CONTROL_PLANE]: 5, [WORKER]: 4 };

/** The option that holds each program's flags. */
export const FLAG_OPTIONS = {
  [WORKER]: { kubelet: 'kubelet-extra-args', 'kube-proxy': 'proxy-extra-args' },
  [CONTROL_PLANE]: {
    kubelet: 'kubelet-extra-args',
    'kube-proxy': 'proxy-extra-args',
    'kube-apiserver': 'api-extra-args',
    'kube-controller-manager': 'controller-manager-extra-args',
    'kube-scheduler': 'scheduler-extra-args',
  },
};

const settings: Record<string, Event> = {
  flag({ operator, random: { pick }, number }) {
    const application = pick(NODES);
    return operator.set(application, pick(Object.values(FLAG_OPTIONS[application])), `v=${number + 2}`);
  },
  'kubelet-config': ({ operator, random: { pick }, number }) =>
    operator.set(pick(NODES), 'kubelet-extra-config', `{maxPods: ${50 + number}}`),
  label: ({ operator, number }) => operator.set(WORKER, 'labels', `tier=t${number}`),
  taint: ({ operator, number }) => operator.set(WORKER, 'register-with-taints', `zone=z${number}:PreferNoSchedule`),
  'certificate-name': ({ operator, number }) => operator.set(CONTROL_PLANE, 'extra_sans', `api${number}.example`),
  subnet: ({ operator, number }) => operator.set(INTEGRATOR, 'subnetName', operator.createSubnet(number)),

  /** The program passes its dry run, and exits when it really starts. */
  'fatal-flag'({ operator, random: { pick }, number }) {
    const application = pick(NODES);
    const marker = `/missing-${number}-`;
    const option = pick(Object.values(FLAG_OPTIONS[application]));
    return operator.setBadly(application, option, `volume-plugin-file=${marker}`, marker);
  },
  'unknown-flag'({ operator, random: { pick }, number }) {
    const application = pick(NODES);
    const marker = `no-such-${number}-flag`;
    return operator.setBadly(application, pick(Object.values(FLAG_OPTIONS[application])), `${marker}=1`, marker);
  },
  /** The kubelet is healthy, and soon evicts every pod. */
  'evicting-config'({ operator, workload, number }) {
    const marker = `${200 + number}Gi`;
    if (new Set(workload.serving()).size < 2) workload.endanger();
    const config = `{evictionSoft: {memory.available: ${marker}}, evictionSoftGracePeriod: {memory.available: 30s}}`;
    return operator.setBadly(WORKER, 'kubelet-extra-config', config, marker);
  },
  'missing-subnet': ({ operator, number }) =>
    operator.setBadly(INTEGRATOR, 'subnetName', `absent-${number}-net`, `absent-${number}-net`),
  correct({ operator, random: { pick } }) {
    return operator.mistakes.size > 0 ? pick([...operator.mistakes.values()]).correct() : undefined;
  },
};

const credentials: Record<string, Event> = {
  password({ site, operator, random: { pick }, number }) {
    const keepOld = pick([true, false]);
    operator.password = `password-${number}`;
    setPassword(site.azure, operator.password, { keepOld });
    operator.givePassword(operator.password);
    operator.mistakes.delete(`${INTEGRATOR} password`);
    return `rotate the password, and ${keepOld ? 'keep' : 'revoke'} the old one`;
  },
  'wrong-password'({ site, operator, number }) {
    if (site.layout.credential === 'trust') return undefined;
    const marker = `password-${number}-wrong`;
    operator.givePassword(marker);
    const correct = () => {
      operator.givePassword(operator.password);
      operator.mistakes.delete(`${INTEGRATOR} password`);
      return 'give the right password again';
    };
    operator.noteMistake(`${INTEGRATOR} password`, { marker, correct });
    return 'give a wrong password (a mistake)';
  },
  'managed-identity'({ site, operator }) {
    if (site.layout.rights !== 'owner') return undefined;
    return operator.set(INTEGRATOR, 'managed-identity', String(!operator.wantsManagedIdentity));
  },
};

/** An option that takes effect through an action. If that is refused, the operator sets the option back. */
async function setAndApprove({ operator }: Context, application, option, [before, value], action, params = {}) {
  const told = [operator.set(application, option, value)];
  const { done, told: answer } = await operator.run(`${application}/leader`, action, params);
  told.push(answer);
  if (!done) told.push(operator.set(application, option, before));
  return { done, told: told.join('\n') };
}

const BROKEN_RELEASE = 'release';
const hasBrokenRelease = ({ operator }: Context) =>
  NODES.some((name) => operator.mistakes.has(`${name} ${BROKEN_RELEASE}`));

const upgrades: Record<string, Event> = {
  async upgrade(context) {
    const { releases } = context.operator;
    const application = releases[WORKER].minor < releases[CONTROL_PLANE].minor ? WORKER : CONTROL_PLANE;
    const { minor } = releases[application];
    if (minor === NEWEST_MINOR || hasBrokenRelease(context)) return undefined;
    const channels = [channelOf(minor), channelOf(minor + 1)];
    const { done, told } = await setAndApprove(context, application, 'channel', channels, 'upgrade');
    if (done) releases[application] = { minor: minor + 1, patch: 0 };
    return told;
  },
  async 'patch-release'(context) {
    const { site, operator, random, number } = context;
    if (hasBrokenRelease(context)) return undefined;
    const application = random.pick(NODES);
    const { minor } = operator.releases[application];
    site.releases.set(channelOf(minor), `1.${minor}.${number}`);
    const { done, told } = await operator.run(`${application}/leader`, 'upgrade');
    if (done) operator.releases[application] = { minor, patch: number };
    return `1.${minor}.${number} is released\n${told}`;
  },
  /** A channel gives only its newest release, so this waits until no other upgrade could fetch it by accident. */
  async 'broken-release'(context) {
    const { site, operator, random, number } = context;
    const isUpgrading = site
      .units(...NODES)
      .some(
        ({ name, application }) =>
          !operator.accepts(application, site.program(site.model.machine(name), KUBELET)?.version),
      );
    if (isUpgrading || hasBrokenRelease(context)) return undefined;
    const application = random.pick(NODES);
    const { minor } = operator.releases[application];
    const [channel, version] = [channelOf(minor), `1.${minor}.${number}`];
    const before = site.releases.get(channel) ?? `1.${minor}.0`;
    site.brokenReleases.add(version);
    site.releases.set(channel, version);
    const key = `${application} ${BROKEN_RELEASE}`;
    async function correct() {
      const { done, told } = await operator.run(`${application}/leader`, 'upgrade', { cancel: true });
      if (done) site.releases.set(channel, before);
      if (done) operator.mistakes.delete(key);
      return told;
    }
    const { done, told } = await operator.run(`${application}/leader`, 'upgrade');
    if (done) operator.noteMistake(key, { marker: `(${version})`, correct });
    else site.releases.set(channel, before);
    return `${version} is released, and its kubelet crashes on what an earlier one has stored\n${told}`;
  },
};

/** The range with one more bit of addresses. */
function widened(range: string): string {
  const [, start, third, prefix] = /^(\d+\.\d+)\.(\d+)\.0\/(\d+)$/.exec(range);
  const size = 2 ** (25 - Number(prefix));
  return `${start}.${Math.floor(Number(third) / size) * size}.0/${Number(prefix) - 1}`;
}

const hasServiceCidrs = ({ site }: Context) =>
  site
    .units(CONTROL_PLANE)
    .every(({ name }) => site.model.machine(name).snaps.get('kube-apiserver')?.version >= '1.33');

/** A move is approved for one value of the option, so the operator leaves that alone until the move is under way. */
function awaitsMove({ site, operator }: Context): boolean {
  const network = (range = '') => range.split('.', 2).join();
  const rangeOn = (machine) => site.program(machine, API_SERVER)?.flags.get('service-cluster-ip-range');
  const wanted = network(operator.serviceRanges[0]);
  return wanted !== network(DEFAULT_RANGE) && !site.model.machines().some((each) => network(rangeOn(each)) === wanted);
}

const ranges: Record<string, Event> = {
  'widen-range'(context) {
    const { operator } = context;
    if (awaitsMove(context)) return undefined;
    const [first, ...others] = operator.serviceRanges;
    operator.serviceRanges = [widened(first), ...others];
    return operator.set(CONTROL_PLANE, 'service-cidr', operator.serviceRanges.join());
  },
  'add-range'(context) {
    const { operator, number } = context;
    if (!hasServiceCidrs(context) || awaitsMove(context)) return undefined;
    operator.serviceRanges.push(`10.${60 + number}.0.0/24`);
    return operator.set(CONTROL_PLANE, 'service-cidr', operator.serviceRanges.join());
  },
  async 'move-range'(context) {
    const { operator, number } = context;
    if (operator.releases[CONTROL_PLANE].minor < 33) return undefined;
    const values = [operator.serviceRanges.join(), `10.${96 + number}.0.0/24`];
    const approval = ['migrate-service-cidr', { confirm: true }] as const;
    const { done, told } = await setAndApprove(context, CONTROL_PLANE, 'service-cidr', values, ...approval);
    if (done) operator.serviceRanges = [values[1]];
    return told;
  },
};

/** Whether a copy of etcd's data is left when this unit's machine is destroyed. */
function etcdSurvivesWithout({ site }: Context, unit: string): boolean {
  const voters = site.voters();
  return voters.length === 0 || voters.some(({ machine }) => machine && machine !== site.model.machine(unit));
}

/** The charms cannot keep pods running when the operator leaves no Node for them. */
function noteCapacity({ site, workload }: Context): void {
  const isOpen = (unit: string) => {
    const node = site.kubernetes.store.get('nodes', site.model.machine(unit).hostname());
    return node && !node.spec.unschedulable;
  };
  if (!site.alive(WORKER).some(isOpen)) workload.endanger();
}

function removeUnit(context: Context, force: boolean): string | undefined {
  const { site, random } = context;
  const units = site.alive(random.pick([...APPLICATIONS, ...NODES]));
  const unit = random.pick(units);
  if (units.length === 1) return undefined;
  if (force && unit.startsWith(CONTROL_PLANE) && !etcdSurvivesWithout(context, unit)) return undefined;
  if (force) context.workload.endanger();
  site.model.removeUnit(unit, { force });
  noteCapacity(context);
  return `juju remove-unit ${unit}${force ? ' --force' : ''}`;
}

const units: Record<string, Event> = {
  'add-unit'({ site, random: { pick } }) {
    const application = pick([...APPLICATIONS, ...NODES]);
    if (site.alive(application).length >= MOST_UNITS[application]) return undefined;
    return `juju add-unit ${application} (${site.model.addUnit(application)})`;
  },
  'remove-unit': (context) => removeUnit(context, false),
  'destroy-unit': (context) => removeUnit(context, true),
  'replace-units'(context) {
    const {
      site,
      random: { pick },
    } = context;
    const application = pick(APPLICATIONS);
    const old = site.alive(application);
    const added = site.model.addUnit(application, { units: Math.min(old.length, pick([1, 3])) });
    for (const unit of old) site.model.removeUnit(unit);
    noteCapacity(context);
    return `juju add-unit ${application} (${added.join(', ')})\njuju remove-unit ${old.join(' ')}`;
  },
};

/** Runs an action, and later the one that undoes it, for as long as it takes to get that through. */
async function hold({ site, operator }: Context, unit: string, action: string, undo: string): Promise<Lasting> {
  const exists = () => unit.endsWith('/leader') || site.alive(unit.split('/')[0]).includes(unit);
  return {
    told: (await operator.run(unit, action)).told,
    async end() {
      if (!exists()) return `${unit} needs no ${undo}`;
      const { done, told } = await operator.run(unit, undo);
      return done ? told : undefined;
    },
  };
}

const others: Record<string, Event> = {
  relation({ site, workload, random: { pick } }) {
    const ends = pick(RELATIONS);
    const force = pick([false, false, false, true]);
    if (site.relationLife(ends) !== 'alive') return undefined;
    // That takes every worker out of the cluster.
    if (ends === KUBE_CONTROL) workload.endanger();
    site.model.removeRelation(...ends, { force });
    return {
      told: `juju remove-relation ${ends.join(' ')}${force ? ' --force' : ''}`,
      end() {
        if (site.relationLife(ends) !== 'gone') return undefined;
        site.model.relate(...ends);
        return `juju integrate ${ends.join(' ')}`;
      },
    };
  },
  refresh({ site, charms, random: { pick } }) {
    const application = pick(APPLICATIONS);
    site.model.refresh(application, charms[application]);
    return `juju refresh ${application}`;
  },
  'rollout-pause': (context) =>
    hold(context, `${context.random.pick(APPLICATIONS)}/leader`, 'rollout-pause', 'rollout-resume'),
  pause: (context) => hold(context, context.random.pick(context.site.alive(WORKER)), 'pause', 'resume'),
  /** The operator's word that a unit with no power is not in the middle of a restart. */
  async skip({ site, operator, random: { pick } }) {
    const dark = site.alive(...NODES).filter((unit) => !site.hasPower(unit));
    if (dark.length === 0) return undefined;
    return (await operator.run(`${CONTROL_PLANE}/leader`, 'rollout-retry', { skip: pick(dark) })).told;
  },
  'rollout-restart': async ({ operator, random: { pick } }) =>
    (await operator.run(`${pick(NODES)}/leader`, 'rollout-restart')).told,
  'rollout-retry': async ({ operator, random: { pick } }) =>
    (await operator.run(`${pick(APPLICATIONS)}/leader`, 'rollout-retry')).told,
  look: async ({ site, operator, random: { pick } }) =>
    (await operator.run(pick(site.alive(...APPLICATIONS)), pick(['preview', 'show-config', 'rollout-status']))).told,
};

export const COMMANDS = {
  ...settings,
  ...credentials,
  ...upgrades,
  ...ranges,
  ...ROTATIONS,
  ...units,
  ...others,
  ...BACKUPS,
};

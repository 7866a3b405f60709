// What goes wrong.
import { PATHS } from '../../../charms/shared/kubernetes/paths.js';
import { injectFault } from '../../../lib/local/azure/index.js';
import type { Context, Event, Lasting } from './events.js';
import { APPLICATIONS, daemon, NODES, SERVICES } from './site.js';

const HOUR = 3600;
const DAY = 24 * HOUR;

const AZURE_ERRORS = {
  'answers 500': { status: 500 },
  throttles: { status: 429, retryAfterSeconds: 90 },
  'drops connections': { status: 0 },
  'is too slow': { delayMs: 30_000 },
  'answers 403': { status: 403 },
};
const AZURE_PARTS = { 'all of Azure': '.', "Azure's login": 'oauth2', ARM: '/subscriptions/', metadata: '/machines/' };

const DAMAGE = {
  'cut in half': (text: string) => text.slice(0, text.length / 2),
  zeroed: (text: string) => '\0'.repeat(text.length),
  emptied: () => '',
};

/** A fault on a unit whose machine has power. Dying units are struck too. */
function onUnit(applications: string[], strike: (context: Context, unit: string, machine) => ReturnType<Event>): Event {
  return (context) => {
    const { site, random } = context;
    const units = site.units(...applications).filter(({ name }) => site.hasPower(name));
    const unit = units.length > 0 && random.pick(units).name;
    return unit ? strike(context, unit, site.model.machine(unit)) : undefined;
  };
}

const exists = ({ site }: Context, unit: string) => site.model.units().some(({ name }) => name === unit);

function cutPower(context: Context, units: string[]): Lasting {
  const { site, workload } = context;
  workload.endanger();
  for (const unit of units) {
    site.dark.set(site.model.machine(unit), site.model.now());
    site.model.powerOff(unit);
  }
  return {
    told: `the power fails on ${units.join(', ')}`,
    end() {
      for (const unit of units.filter((name) => exists(context, name))) {
        site.dark.delete(site.model.machine(unit));
        site.model.powerOn(unit);
      }
      return `the power returns on ${units.join(', ')}`;
    },
  };
}

const hooks: Record<string, Event> = {
  'kill-hook'({ site, random: { below } }) {
    const points = Array.from({ length: 1 + below(4) }, () => 1 + below(400)).sort((a, b) => a - b);
    for (const point of points) site.model.faults.kill(point);
    return `hooks will be killed at points ${points.join(', ')}`;
  },
  'kill-hook-of-unit': onUnit(APPLICATIONS, ({ site, random }, unit) => {
    const point = 1 + random.below(120);
    site.model.faults.kill(point, { unit });
    return `a hook of ${unit} will be killed at point ${point}`;
  }),
  'lose-commit': onUnit(APPLICATIONS, ({ site, random }, unit) => {
    const hook = random.pick([undefined, undefined, 'charmkit-wake', 'config-changed']);
    site.model.faults.failCommit({ unit, hook });
    return `the next ${hook ?? 'hook'} of ${unit} will lose its commit`;
  }),
  leader: onUnit(APPLICATIONS, ({ site }, unit) => {
    if (site.model.unit(unit).leader || site.model.unit(unit).life !== 'alive') return undefined;
    site.model.setLeader(unit);
    return `${unit} becomes the leader`;
  }),
  'leader-in-hook': onUnit(APPLICATIONS, ({ site, random, tell }, unit) => {
    const application = unit.split('/')[0];
    const leader = site.model.unit(`${application}/leader`).name;
    if (leader === unit) return undefined;
    const elect = () => {
      if (!site.alive(application).includes(unit) || !site.hasPower(unit)) return;
      site.model.setLeader(unit);
      tell(`${unit} becomes the leader`);
    };
    site.model.faults.interrupt(1 + random.below(80), elect, { unit: leader });
    return `${leader} will lose the leadership in the middle of a hook`;
  }),
  'restart-agent': onUnit(APPLICATIONS, ({ site }, unit, machine) => {
    if (machine.process(daemon('kubelet'))) machine.bridges.set('cni0', '10.1.8.1/24');
    site.model.restartAgent(unit);
    return `Juju's daemons restart on ${unit}`;
  }),
};

const machines: Record<string, Event> = {
  reboot: onUnit(APPLICATIONS, ({ site, workload }, unit) => {
    workload.endanger();
    site.model.reboot(unit);
    return `${unit} reboots`;
  }),
  'reboot-in-hook': onUnit(APPLICATIONS, (context, unit) => {
    const { site, workload, random, tell, afterHook } = context;
    const point = 1 + random.below(120);
    const reboot = () => {
      workload.endanger();
      if (exists(context, unit)) site.model.reboot(unit);
      tell(`${unit} reboots`);
    };
    site.model.faults.interrupt(point, () => afterHook(reboot), { unit });
    site.model.faults.kill(point, { unit });
    return `${unit} will reboot in the middle of a hook, at point ${point}`;
  }),
  'power-cut': onUnit(APPLICATIONS, (context, unit) => cutPower(context, [unit])),
  blackout(context) {
    const { site, random } = context;
    const units = site.units(...random.pick([APPLICATIONS, NODES.slice(0, 1), NODES.slice(1)])).map(({ name }) => name);
    return units.every((unit) => site.hasPower(unit)) ? cutPower(context, units) : undefined;
  },
  'dead-service': onUnit(NODES, ({ workload, random }, unit, machine) => {
    const service = machine.running().length > 0 && random.pick(machine.running());
    if (!service) return undefined;
    workload.endanger();
    machine.killService(service);
    return `${service} dies on ${unit}`;
  }),
  'crashing-service': onUnit(NODES, ({ site, workload, random }, unit, machine) => {
    const service = random.pick(SERVICES[unit.split('/')[0]].filter((name) => /^(etcd|snap)/.test(name)));
    const key = `${machine.hostname()} ${service}`;
    if (site.crashing.has(key)) return undefined;
    workload.endanger();
    site.crashing.add(key);
    machine.process(service)?.exit('SIGSEGV');
    return {
      told: `${service} keeps crashing on ${unit}`,
      end: () => (site.crashing.delete(key), `${service} stops crashing on ${unit}`),
    };
  }),
  'full-disk': onUnit(APPLICATIONS, ({ site, random }, unit, machine) => {
    const point = random.pick([0, 1 + random.below(120)]);
    let isOver = false;
    const fill = () => (machine.diskFull ||= !isOver);
    if (point === 0) fill();
    else site.model.faults.interrupt(point, fill, { unit });
    return {
      told: `the disk of ${unit} ${point === 0 ? 'is full' : `will fill in the middle of a hook, at point ${point}`}`,
      end() {
        [isOver, machine.diskFull] = [true, false];
        return `the disk of ${unit} has room again`;
      },
    };
  }),
  'damaged-journal': onUnit(APPLICATIONS, ({ random }, unit, machine) => {
    const path = `/var/lib/charmkit/${unit.replace('/', '-')}/journal.json`;
    const [how, damage] = random.pick(Object.entries(DAMAGE));
    const file = machine.files.get(path);
    if (!file) return undefined;
    machine.files.set(path, { ...file, content: damage(file.content) });
    return `the journal of ${unit} is ${how}`;
  }),
  'edited-file': onUnit(NODES, ({ random }, unit, machine) => {
    const path = random.pick([PATHS.kubeletConfig, PATHS.proxyConfig, PATHS.proxyKubeconfig, PATHS.sysctl]);
    const file = machine.files.get(path);
    if (!file) return undefined;
    machine.files.set(path, { ...file, content: `${file.content}\n# edited by hand\n` });
    return `${path} is edited on ${unit}`;
  }),
  'clock-jump': onUnit(APPLICATIONS, ({ random }, unit, machine) => {
    if (machine.clockOffsetMs !== 0) return undefined;
    const seconds = random.pick([-1, 1]) * random.pick([600, HOUR, 3 * DAY, 400 * DAY]);
    machine.clockOffsetMs = seconds * 1000;
    return {
      told: `the clock of ${unit} jumps by ${seconds} s`,
      end: () => ((machine.clockOffsetMs = 0), `the clock of ${unit} is corrected`),
    };
  }),
};

const surroundings: Record<string, Event> = {
  'azure-error'({ site: { azure }, random: { pick } }) {
    const [part, match] = pick(Object.entries(AZURE_PARTS));
    const [how, error] = pick(Object.entries(AZURE_ERRORS));
    injectFault(azure, { match, ...error });
    const fault = azure.faults.at(-1);
    return {
      told: `${part} ${how}`,
      end: () => ((azure.faults = azure.faults.filter((each) => each !== fault)), `${part} recovers`),
    };
  },
  'registry-down'({ site: { kubernetes } }) {
    const { missingImages } = kubernetes.controllers;
    if (missingImages.size > 0) return undefined;
    missingImages.add('azure-cloud');
    return {
      told: "the images of Azure's cloud controllers cannot be pulled",
      end: () => (missingImages.clear(), 'the images can be pulled again'),
    };
  },
  'deleted-node': onUnit(NODES, ({ site: { kubernetes }, workload }, unit, machine) => {
    if (!kubernetes.controllers.get('nodes', machine.hostname())) return undefined;
    workload.endanger();
    kubernetes.store.delete('nodes', machine.hostname());
    return `the Node of ${unit} is deleted`;
  }),
};

export const FAULTS = { ...hooks, ...machines, ...surroundings };

// What the programs would accept in their config files, and then fail on or ignore. They judge the rest: see trial.ts.
import { canonicalJson, isStop, refuse, type Stop } from 'charmkit';
import { isMap, readConfigMap, type ConfigMap } from '../extra-config.js';
import { NEW_UNITS, TAKE_OUT, type Objection } from '../flags/objection.js';
import { leavesOf, type ConfigLayer } from './layers.js';

export type Configurable = 'kubelet' | 'kube-proxy';

/** The values travel in relation data, to every unit. */
const MAX_BYTES = 32 * 1024;

const FILES = {
  kubelet: {
    header: { apiVersion: 'kubelet.config.k8s.io/v1beta1', kind: 'KubeletConfiguration' },
    example: '{evictionHard: {memory.available: 200Mi}}',
  },
  'kube-proxy': {
    header: { apiVersion: 'kubeproxy.config.k8s.io/v1alpha1', kind: 'KubeProxyConfiguration' },
    example: '{mode: ipvs}',
  },
};

const OTHER_STATE = 'the kubelet does not start on the state of another policy';

/** Keys that can be chosen at deployment only, each with what the kubelet takes when it is absent. */
const FIXED: Record<string, Objection & { absent?: string }> = {
  cgroupDriver: {
    absent: 'cgroupfs',
    rule: 'running pods and the container runtime keep the old driver',
    remedy: NEW_UNITS,
  },
  cpuManagerPolicy: { absent: 'none', rule: OTHER_STATE, remedy: NEW_UNITS },
  memoryManagerPolicy: { absent: 'None', rule: OTHER_STATE, remedy: NEW_UNITS },
};
const AT_REGISTRATION: Record<string, string> = {
  providerID: NEW_UNITS,
  registerWithTaints: 'put it back, and use register-with-taints or kubectl taint',
};

const SIGNAL = /^((allocatableM|m)emory\.available|pid\.available|(node|image|container)fs\.(available|inodesFree))$/;
const RESOURCE = /^(cpu|memory|ephemeral-storage|pid)$/;
const QUANTITY = String.raw`\+?(\d+\.?\d*|\.\d+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?\d+)?`;
const AMOUNT = new RegExp(`^${QUANTITY}$`);
const THRESHOLD = new RegExp(String.raw`^(${QUANTITY}|(100|\d?\d)(\.\d+)?%)$`);

const thresholds = {
  names: SIGNAL,
  known: 'an eviction signal such as memory.available or nodefs.inodesFree',
  values: THRESHOLD,
  form: 'a quantity such as "200Mi", or a percentage',
};
const reservations = {
  names: RESOURCE,
  known: 'cpu, memory, ephemeral-storage or pid',
  values: AMOUNT,
  form: 'a quantity such as "500m" or "1Gi"',
};
/** The kubelet checks these maps only late in its start, after the point where a trial run stops. */
const LATE_MAPS = {
  evictionHard: thresholds,
  evictionSoft: thresholds,
  evictionMinimumReclaim: thresholds,
  kubeReserved: reservations,
  systemReserved: reservations,
};

function lateMapObjection(values: ConfigMap): Objection | undefined {
  for (const [key, { names, known, values: pattern, form }] of Object.entries(LATE_MAPS)) {
    const map = values[key];
    for (const [name, value] of Object.entries(isMap(map) ? map : {})) {
      if (!names.test(name)) return { rule: `${key} has ${JSON.stringify(name)}`, remedy: `name ${known}` };
      if (typeof value === 'string' && pattern.test(value)) continue;
      return {
        rule: `${key}.${name} is ${JSON.stringify(value)}`,
        remedy: `give ${form}, in quotes if it is a number`,
      };
    }
  }
  return undefined;
}

const isLocal = (host: unknown): boolean => ['', '127.0.0.1', '0.0.0.0', '::', '[::]'].includes(String(host ?? ''));

function kubeletObjection(values: ConfigMap): Objection | undefined {
  if ((values.healthzPort ?? 10248) !== 10248 || !isLocal(values.healthzBindAddress)) {
    return { rule: "health checks expect the kubelet's healthzPort at 127.0.0.1:10248", remedy: TAKE_OUT };
  }
  if (values.registerNode === false) return { rule: 'with registerNode off, a new unit has no Node', remedy: TAKE_OUT };
  if (values.serverTLSBootstrap === true) {
    const rule = 'the charm issues the serving certificate, and nothing would sign what serverTLSBootstrap asks for';
    return { rule, remedy: TAKE_OUT };
  }
  return lateMapObjection(values);
}

function proxyObjection({ healthzBindAddress: address }: ConfigMap): Objection | undefined {
  if (typeof address !== 'string' || isLocal(address) || isLocal(address.replace(/:10256$/, ''))) return undefined;
  return { rule: "health checks expect kube-proxy's healthzBindAddress to cover 127.0.0.1:10256", remedy: TAKE_OUT };
}

function unsafeChange(values: ConfigMap, previous: ConfigMap): Objection | undefined {
  const differs = (key: string, absent?: string): boolean =>
    canonicalJson([values[key] ?? absent]) !== canonicalJson([previous[key] ?? absent]);
  for (const [key, { absent, rule, remedy }] of Object.entries(FIXED)) {
    if (differs(key, absent)) return { rule: `${key} cannot change after deployment: ${rule}`, remedy };
  }
  for (const [key, remedy] of Object.entries(AT_REGISTRATION)) {
    if (values[key] === undefined || !differs(key)) continue;
    return { rule: `${key} cannot change after deployment: a Node takes it only when it first registers`, remedy };
  }
  return undefined;
}

function formObjection(component: Configurable, map: ConfigMap): Objection | undefined {
  for (const [key, wanted] of Object.entries(FILES[component].header)) {
    if ((map[key] ?? wanted) !== wanted) return { rule: `its ${key} must be ${wanted}`, remedy: TAKE_OUT };
  }
  const [path] = leavesOf(map).find(([, value]) => typeof value === 'number' && !Number.isFinite(value)) ?? [];
  if (path) return { rule: `${path.join('.')} is not a finite number`, remedy: 'put it in quotes if it is text' };
  if (Buffer.byteLength(JSON.stringify(map)) <= MAX_BYTES) return undefined;
  return { rule: `its values take more than ${MAX_BYTES / 1024} KiB`, remedy: 'give only the keys that you change' };
}

/** Reads a `*-extra-config` option. `previous` is what it gave in the settings that the program runs with. */
export function readExtraConfig(
  component: Configurable,
  option: string,
  text: string,
  previous?: ConfigLayer,
): ConfigLayer | Stop {
  const read = readConfigMap(option, text, FILES[component].example);
  if (isStop(read)) return read;
  const values = Object.fromEntries(Object.entries(read.map).filter(([key]) => key !== 'apiVersion' && key !== 'kind'));
  const objection =
    formObjection(component, read.map) ??
    (component === 'kube-proxy'
      ? proxyObjection(values)
      : (kubeletObjection(values) ?? (previous && unsafeChange(values, previous.values))));
  if (objection) return refuse({ option, ...objection });
  return { origin: option, values: JSON.parse(canonicalJson(values)) as ConfigMap };
}

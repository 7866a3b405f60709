import { canonicalJson, isStop, refuse, type Stop } from 'charmkit';
import { droppedDefault } from './defaults.js';
import { NEW_UNITS, TAKE_OUT, type Objection } from './objection.js';
import { parseExtraArgs } from './parse.js';
import { PROXY_CONFIG_KEYS } from './proxy-keys.js';
import type { Component, FlagEdit, FlagLayer } from './types.js';

const FALSE = /^(false|f|0)$/i;
const ONE_SHOT = ['h', 'help', 'version', 'write-config-to', 'cleanup', 'init-only'];

/** What the scheduler ignores once it has `--config`, each with the value that the charm's file amounts to. */
const SCHEDULER_IGNORES = new Map([
  ['profiling', 'false'],
  ['contention-profiling', 'false'],
  ['kubeconfig', '/root/cdk/kubeschedulerconfig'],
  ['kube-api-qps', '50'],
  ['kube-api-burst', '100'],
  ['kube-api-content-type', 'application/vnd.kubernetes.protobuf'],
]);

const SECURE_PORTS: Partial<Record<Component, string>> = {
  'kube-apiserver': '6443',
  'kube-controller-manager': '10257',
  'kube-scheduler': '10259',
};

function ignored(component: Component, { name, value }: FlagEdit): Objection | undefined {
  const rule = `${component} ignores --${name} when it has a config file`;
  const key = component === 'kube-proxy' ? PROXY_CONFIG_KEYS.get(name) : undefined;
  if (key) return { rule, remedy: `set ${key} in proxy-extra-config instead` };
  if (component === 'kube-scheduler' && SCHEDULER_IGNORES.has(name) && SCHEDULER_IGNORES.get(name) !== value) {
    return { rule, remedy: `${TAKE_OUT}, and give config=<a file of your own> that has the setting` };
  }
  return undefined;
}

function neverWorks(component: Component, edit: FlagEdit, layer: FlagLayer): Objection | undefined {
  const { name, value } = edit;
  if (name === 'service-cluster-ip-range') {
    return {
      rule: 'the service range takes certificates and more besides a flag',
      remedy: `${TAKE_OUT} and set service-cidr`,
    };
  }
  if (value === null) return undefined;
  if (ONE_SHOT.includes(name) && value !== 'false') {
    return { rule: `--${name} makes ${component} exit at once`, remedy: TAKE_OUT };
  }
  const port = SECURE_PORTS[component];
  if (name === 'secure-port' && port && value !== port) {
    return { rule: `clients and health checks expect ${component} on port ${port}`, remedy: TAKE_OUT };
  }
  if (component === 'kubelet' && name === 'healthz-port' && value !== '10248') {
    return { rule: 'health checks expect the kubelet on port 10248', remedy: TAKE_OUT };
  }
  if (component === 'kubelet' && name === 'hostname-override') {
    return { rule: "a Node's token and certificate are for its host name", remedy: `${TAKE_OUT}; name the machine` };
  }
  if (component === 'kubelet' && name === 'register-node' && FALSE.test(value)) {
    return { rule: 'a new unit would never get a Node', remedy: TAKE_OUT };
  }
  if (component === 'kubelet' && name === 'rotate-server-certificates' && !FALSE.test(value)) {
    return { rule: "nothing would approve the requests; the charm renews the Node's certificate", remedy: TAKE_OUT };
  }
  const withoutConfig = layer.edits.some((each) => each.name === 'config' && each.value === null);
  return withoutConfig ? undefined : ignored(component, edit);
}

const AT_REGISTRATION = 'a Node takes it only when it first registers';

/** Flags that can be chosen at deployment, but that a restart does not bring into effect, or not safely. */
const FIXED: Partial<Record<Component, Record<string, Objection>>> = {
  'kube-apiserver': {
    'etcd-prefix': { rule: 'another prefix would hide every stored object', remedy: 'put it back' },
  },
  'kube-controller-manager': {
    'cluster-name': { rule: 'the load balancers that exist are named after the cluster', remedy: 'put it back' },
  },
  kubelet: {
    'root-dir': { rule: 'running pods keep their volumes in the old directory', remedy: NEW_UNITS },
    'cgroup-driver': { rule: 'running pods and the container runtime keep the old driver', remedy: NEW_UNITS },
    'cpu-manager-policy': { rule: 'the kubelet does not start on the state of another policy', remedy: NEW_UNITS },
    'memory-manager-policy': { rule: 'the kubelet does not start on the state of another policy', remedy: NEW_UNITS },
    'provider-id': { rule: AT_REGISTRATION, remedy: NEW_UNITS },
    'node-labels': { rule: AT_REGISTRATION, remedy: 'put it back, and use the labels option' },
    'register-with-taints': {
      rule: AT_REGISTRATION,
      remedy: 'put it back, and use register-with-taints or kubectl taint',
    },
  },
};

const editsOf = (layer: FlagLayer, name: string): FlagEdit[] => layer.edits.filter((edit) => edit.name === name);

function unsafeChange(component: Component, layer: FlagLayer, previous: FlagLayer): Objection | undefined {
  for (const [name, { rule, remedy }] of Object.entries(FIXED[component] ?? {})) {
    if (canonicalJson(editsOf(layer, name)) === canonicalJson(editsOf(previous, name))) continue;
    // Taking out a flag that has done its work at registration changes nothing.
    if (rule === AT_REGISTRATION && editsOf(layer, name).length === 0) continue;
    return { rule: `--${name} cannot change after deployment: ${rule}`, remedy };
  }
  const encrypts = (each: FlagLayer): boolean => Boolean(editsOf(each, 'encryption-provider-config').at(-1)?.value);
  if (encrypts(previous) && !encrypts(layer)) {
    return {
      rule: 'without --encryption-provider-config the API server cannot read what it has encrypted',
      remedy: 'put it back; to stop encrypting, list the identity provider first in that file',
    };
  }
  return undefined;
}

/**
 * Reads a `*-extra-args` option, and refuses flags that the component would accept but that would not work.
 * `previous` is what the option gave in the settings that the unit has applied.
 */
export function readExtraArgs(
  component: Component,
  option: string,
  text: string,
  previous?: FlagLayer,
): FlagLayer | Stop {
  const layer = parseExtraArgs(option, text);
  if (isStop(layer)) return layer;
  for (const edit of layer.edits) {
    const objection = neverWorks(component, edit, layer);
    const value = edit.value === null ? `${edit.name}-` : `${edit.name}=${edit.value}`;
    if (objection) return refuse({ option, value, ...objection });
  }
  const objection =
    droppedDefault(component, layer, previous) ?? (previous && unsafeChange(component, layer, previous));
  return objection ? refuse({ option, value: text, ...objection }) : layer;
}

// What must hold in the end.
import { X509Certificate } from 'node:crypto';
import { cloudConfigPath, PATHS } from '../../../charms/shared/kubernetes/paths.js';
import { FLAG_OPTIONS } from './commands.js';
import type { Operator } from './operator.js';
import { checkRotated } from './rotation.js';
import {
  API_SERVER,
  APPLICATIONS,
  CONTROL_PLANE,
  daemon,
  INTEGRATOR,
  KUBELET,
  NODES,
  SERVICES,
  WORKER,
} from './site.js';
import type { Site } from './site.js';
import { must } from './violation.js';

/** From this version on, Azure's provider is a pod, and kubelets do not read the cloud config. */
const EXTERNAL_PROVIDER_MINOR = 30;

function mustEqual(found: unknown, wanted: unknown, rule: string, what: string): void {
  must(String(found) === String(wanted), rule, () => `${what} is ${found}, not ${wanted}`);
}

function checkMembership(site: Site): void {
  const { model, kubernetes } = site;
  for (const { name, life } of model.units()) must(life === 'alive', 'removal', () => `${name} is still ${life}`);
  for (const { key, life } of model.relations()) must(life === 'alive', 'removal', () => `${key} is still ${life}`);
  const hostnames = (units: string[]) => units.map((unit) => model.machine(unit).hostname()).sort();
  const voters = site.voters().map(({ name, machine }) => machine?.hostname() ?? `${name} (gone)`);
  mustEqual(voters.sort(), hostnames(site.alive(CONTROL_PLANE)), 'etcd members', 'the list of voters');
  mustEqual(kubernetes.etcd.members.length, voters.length, 'etcd members', 'the number of members');
  const nodes = kubernetes.controllers.list('nodes');
  mustEqual(nodes.map(({ metadata }) => metadata.name).sort(), hostnames(site.alive(...NODES)), 'nodes', 'the list');
}

function checkHealth(site: Site): void {
  for (const { name, application } of site.units(...NODES)) {
    const machine = site.model.machine(name);
    for (const service of SERVICES[application])
      must(site.works(machine, service), 'service down', () => `${service} on ${name}`);
    if (application === CONTROL_PLANE)
      must(site.servingApi().includes(machine), 'service down', () => `${name} does not serve the API`);
    const { spec, status } = site.kubernetes.controllers.get('nodes', machine.hostname());
    const isReady = status.conditions.some(({ type, status }) => type === 'Ready' && status === 'True');
    must(isReady && !spec.unschedulable, 'nodes', () => `that of ${name} is ${isReady ? 'cordoned' : 'not Ready'}`);
    const { validFrom, validTo } = new X509Certificate(machine.process(KUBELET).readFile(PATHS.serverCertificate));
    const isValid = Date.parse(validFrom) <= site.model.now() && site.model.now() < Date.parse(validTo);
    must(isValid, 'certificate', () => `that of ${name} is valid from ${validFrom} to ${validTo}`);
  }
}

/** The cloud config of each running program that has loaded one. */
function cloudConfigs(site: Site): { reader: string; config: Record<string, unknown> }[] {
  const minorOf = (machine) => Number(site.program(machine, KUBELET).version.split('.')[1]);
  const configs = site.units(...NODES).flatMap(({ name, application }) => {
    const machine = site.model.machine(name);
    const readers = [
      ...(application === CONTROL_PLANE ? ['kube-controller-manager'] : []),
      ...(minorOf(machine) < EXTERNAL_PROVIDER_MINOR ? ['kubelet'] : []),
    ];
    return readers.map((component) => ({
      reader: `${component} on ${name}`,
      config: JSON.parse(machine.process(daemon(component)).readFile(cloudConfigPath(component)) ?? '{}'),
    }));
  });
  if (site.alive(CONTROL_PLANE).some((unit) => minorOf(site.model.machine(unit)) < EXTERNAL_PROVIDER_MINOR))
    return configs;
  return [...configs, { reader: 'cloud-controller-manager', config: site.kubernetes.controllers.cloud.config() ?? {} }];
}

function checkCloud(site: Site, operator: Operator): void {
  const { subnetName = 'juju-internal-subnet' } = operator.options[INTEGRATOR];
  for (const { reader, config } of cloudConfigs(site)) {
    mustEqual(config.subnetName, subnetName, 'stale setting', `the subnet of ${reader}`);
    const uses = Boolean(config.useManagedIdentityExtension);
    mustEqual(uses, operator.wantsManagedIdentity, 'stale credential', `the use of a managed identity by ${reader}`);
    mustEqual(config.aadClientSecret || '', uses ? '' : operator.password, 'stale credential', `that of ${reader}`);
  }
}

/** A new password must get through while other settings are halted. */
function checkPassword(site: Site, operator: Operator): void {
  if (operator.mistakes.has(`${INTEGRATOR} password`)) return;
  for (const { reader, config } of cloudConfigs(site).filter(({ config }) => config.aadClientSecret))
    mustEqual(config.aadClientSecret, operator.password, 'stale credential', `that of ${reader}`);
}

function checkPrograms(site: Site, operator: Operator, unit: string, application: string): void {
  const machine = site.model.machine(unit);
  for (const [component, option] of Object.entries(FLAG_OPTIONS[application])) {
    const { flags, version } = site.program(machine, daemon(component));
    const what = `${component} on ${unit}`;
    const level = operator.options[application][option]?.replace('v=', '');
    if (level) mustEqual(flags.get('v'), level, 'stale setting', `--v of ${what}`);
    must(operator.accepts(application, version), 'stale version', () => `${what} runs ${version}`);
    mustEqual(version, machine.snaps.get(component).version, 'stale version', `the running ${what}`);
    for (const path of flags.values()) {
      const read = machine.process(daemon(component)).readFile(path);
      const isCurrent = read === machine.readFile(path) && !read?.includes('edited by hand');
      must(isCurrent, 'stale file', () => `${what} runs with another ${path} than the charm wants`);
    }
  }
}

function checkSettings(site: Site, operator: Operator): void {
  for (const { name, application } of site.units(...NODES)) {
    const machine = site.model.machine(name);
    const { labels, extra_sans: sans, 'kubelet-extra-config': config } = operator.options[application];
    const taint = operator.options[application]['register-with-taints'];
    checkPrograms(site, operator, name, application);
    if (config) {
      const running = /maxPods"?: ?(\d+)/.exec(machine.process(KUBELET).readFile(PATHS.kubeletConfig))?.[1];
      mustEqual(`{maxPods: ${running}}`, config, 'stale setting', `the kubelet's config on ${name}`);
    }
    const { metadata, spec } = site.kubernetes.controllers.get('nodes', machine.hostname());
    const taints = spec.taints?.map(({ key, value, effect }) => `${key}=${value}:${effect}`);
    if (taint) mustEqual(taints, taint, 'stale setting', `the taint of ${name}`);
    if (labels) mustEqual(`tier=${metadata.labels?.tier}`, labels, 'stale setting', `the label of ${name}`);
    if (application !== CONTROL_PLANE) continue;
    const certificate = new X509Certificate(machine.process(API_SERVER).readFile(PATHS.serverCertificate));
    must(!sans || certificate.checkHost(sans), 'stale setting', () => `the certificate of ${name} lacks ${sans}`);
    for (const service of [API_SERVER, daemon('kube-controller-manager')]) {
      const range = site.program(machine, service).flags.get('service-cluster-ip-range');
      mustEqual(range, operator.serviceRanges[0], 'service range', `that of ${service} on ${name}`);
    }
  }
  const offered = site.kubernetes.store.list('servicecidrs').flatMap(({ spec }) => spec.cidrs);
  for (const range of operator.serviceRanges.slice(1))
    must(offered.includes(range), 'service range', () => `no ServiceCIDR has ${range}`);
}

function checkStatuses(site: Site): void {
  const { model } = site;
  for (const { name, workload } of model.units())
    must(workload.current === 'active', 'status', () => `${name} is ${model.status(name)}`);
  for (const application of APPLICATIONS) {
    const count = site.alive(...(application === WORKER ? [WORKER] : NODES)).length;
    const { current, message } = model.application(application).status;
    must(current === 'active', 'status', () => `${application} is ${current}: ${message}`);
    must(message.includes(`applied on ${count}/${count} unit`), 'count', () => `${application} says: ${message}`);
    for (const unit of site.alive(application)) {
      const counts = model.status(unit).match(/\b\d+\/\d+\b/g) ?? [];
      const areTrue = counts.every((each) => each === `${count}/${count}`);
      must(areTrue, 'count', () => `${unit} says "${model.status(unit)}" of ${count} units`);
    }
  }
}

/** While a mistake stands, the cluster is whole, runs without the mistake, and says that something is wrong. */
function checkHalt(site: Site, operator: Operator): void {
  checkPassword(site, operator);
  for (const [key, { marker }] of operator.mistakes) {
    const [application] = key.split(' ');
    const isSaid = site.units(application).some(({ workload }) => /blocked|waiting/.test(workload.current));
    // A release harms no unit that was installed with it.
    const runsIt = (unit: string) => marker === `(${site.program(site.model.machine(unit), KUBELET).version})`;
    must(
      isSaid || site.alive(application).every(runsIt),
      'status',
      () => `no unit of ${application} is held up by ${marker}`,
    );
    for (const { reader, config } of cloudConfigs(site))
      must(!JSON.stringify(config).includes(marker), 'past the canary', () => `${reader} runs with ${marker}`);
  }
}

/** Throws unless the site is as the operator asked. */
export function checkConverged(site: Site, operator: Operator): void {
  checkMembership(site);
  checkHealth(site);
  if (operator.mistakes.size > 0) return checkHalt(site, operator);
  checkCloud(site, operator);
  checkSettings(site, operator);
  checkRotated(site, operator);
  checkStatuses(site);
}

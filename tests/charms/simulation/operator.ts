// The operator: runs Juju's commands, and remembers what was asked for.
import { createSubnet, setPassword, setRights } from '../../../lib/local/azure/index.js';
import { CHARMS, CONTROL_PLANE, INTEGRATOR, NODES, RELATIONS, WORKER, type Site } from './site.js';

const SECRET = 'azure';
export const DEFAULT_RANGE = '10.152.183.0/24';
export const channelOf = (minor: number) => `1.${minor}/stable`;

/** A value that cannot work. `marker` is a part of it that occurs nowhere else. */
interface Mistake {
  marker: string;
  /** It stood while no unit of its application had worked. */
  isFromTheStart?: boolean;
  correct(): string | Promise<string>;
}

export class Operator {
  /** By application, the last good value of each option that was set. */
  readonly options = { [INTEGRATOR]: {}, [CONTROL_PLANE]: {}, [WORKER]: {} };
  /** By application, the release that the `upgrade` action last accepted. */
  readonly releases: Record<string, { minor: number; patch: number }>;
  /** The mistakes that still stand, by `APPLICATION OPTION`. */
  readonly mistakes = new Map<string, Mistake>();
  /** The markers of all the mistakes that were ever made, apart from those from the start. */
  readonly markers = new Set<string>();
  readonly markersFromTheStart = new Set<string>();
  password = 'password-0';
  /** The first is the one that the API servers are given. */
  serviceRanges = [DEFAULT_RANGE];

  constructor(
    private readonly site: Site,
    private readonly hear: (output: string) => void,
  ) {
    this.releases = Object.fromEntries(NODES.map((name) => [name, { minor: site.layout.minor, patch: 0 }]));
  }

  /** Left to itself, the integrator chooses identities if it may assign roles. */
  get wantsManagedIdentity(): boolean {
    return (this.options[INTEGRATOR]['managed-identity'] ?? String(this.site.layout.rights === 'owner')) === 'true';
  }

  /** A unit that is installed or upgraded gets its channel's newest release, which may be later than the approved one. */
  accepts(application: string, version = ''): boolean {
    const [, minor, patch] = version.split('.').map(Number);
    return minor === this.releases[application].minor && patch >= this.releases[application].patch;
  }

  deploy(charms: typeof CHARMS): void {
    const { model, azure, layout } = this.site;
    const channel = channelOf(layout.minor);
    setRights(azure, layout.rights);
    setPassword(azure, this.password);
    const config = {
      [INTEGRATOR]: {},
      [CONTROL_PLANE]: { channel },
      [WORKER]: { channel, 'rollout-max-unavailable': layout.budget },
    };
    for (const [name, units] of Object.entries(layout.units))
      model.deploy(charms[name], { units, config: config[name] });
    if (layout.credential === 'trust') model.trust(INTEGRATOR);
    if (layout.credential === 'secret') {
      const uri = model.addSecret(SECRET, { credentials: this.#credential(this.password) });
      model.grantSecret(SECRET, INTEGRATOR);
      model.config(INTEGRATOR, { 'credentials-secret': uri });
    }
    if (layout.credential === 'option') this.givePassword(this.password);
    for (const ends of RELATIONS) model.relate(...ends);
  }

  #credential(password: string): string {
    const { application, subscriptionId, endpoint } = this.site.azure;
    const keys = { 'application-id': application.id, 'application-password': password };
    return JSON.stringify({ ...keys, 'subscription-id': subscriptionId, endpoint });
  }

  /** Tells Juju of a password. The model's own credential always has Azure's newest. */
  givePassword(password: string): void {
    const { model, layout } = this.site;
    const credentials = this.#credential(password);
    if (layout.credential === 'secret') model.updateSecret(SECRET, { credentials });
    if (layout.credential === 'option') model.config(INTEGRATOR, { credentials });
  }

  createSubnet(number: number): string {
    createSubnet(this.site.azure, `juju-local/juju-internal-network/net${number}`, `10.20.${number}.0/24`);
    return `net${number}`;
  }

  /** Sets a good value. `null` is the default. */
  set(application: string, option: string, value: string | null): string {
    this.site.model.config(application, { [option]: value });
    this.options[application][option] = value ?? undefined;
    this.mistakes.delete(`${application} ${option}`);
    return `juju config ${application} ${value === null ? `--reset ${option}` : `${option}='${value}'`}`;
  }

  setBadly(application: string, option: string, value: string, marker: string): string {
    this.site.model.config(application, { [option]: value });
    const correct = () => this.set(application, option, this.options[application][option] ?? null);
    this.noteMistake(`${application} ${option}`, { marker, correct });
    return `juju config ${application} ${option}='${value}' (a mistake)`;
  }

  noteMistake(key: string, mistake: Mistake): void {
    // One mistake that replaces another finds the units no better off.
    const { isFromTheStart } = this.mistakes.get(key) ?? {};
    this.mistakes.set(key, { ...mistake, isFromTheStart });
    if (!isFromTheStart) this.markers.add(mistake.marker);
  }

  /** The application's next units are a first installation, which has no canary and no good settings to go back to. */
  noteNoFallback(application: string): void {
    for (const [key, mistake] of this.mistakes) {
      if (!key.startsWith(`${application} `)) continue;
      mistake.isFromTheStart = true;
      this.markers.delete(mistake.marker);
      this.markersFromTheStart.add(mistake.marker);
    }
  }

  /** Those from the start, and the others of the same application: a change applies whole or not at all. */
  mistakesWithNoFallback(): Mistake[] {
    const standing = [...this.mistakes].map(([key, mistake]) => ({ application: key.split(' ')[0], mistake }));
    const stranded = standing.filter(({ mistake }) => mistake.isFromTheStart).map(({ application }) => application);
    return standing.filter(({ application }) => stranded.includes(application)).map(({ mistake }) => mistake);
  }

  /** Runs an action. `done` is false if it was refused, a fault struck it, or its machine has no power. */
  async run(unit: string, action: string, params = {}): Promise<{ done: boolean; told: string; results?: object }> {
    const words = Object.entries(params).map(([name, value]) => ` ${name}=${value}`);
    const command = `juju run ${unit} ${action}${words.join('')}`;
    if (!this.site.hasPower(unit)) return { done: false, told: `${command}: no answer` };
    const { status, message, results } = await this.site.model.run(unit, action, params);
    this.hear(JSON.stringify([message, results]));
    const done = status === 'completed';
    return { done, results, told: done ? command : `${command}: ${status}: ${message}` };
  }
}

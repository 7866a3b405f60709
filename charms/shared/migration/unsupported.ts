// Juju drops the value of an option that a new charm lacks, and refuses a refresh that would break a relation. So all
// of the Python charms' names are declared, and those that are not implemented block when they are used.
// https://github.com/juju/juju/blob/3.6/state/application.go
import { defineInterface, digest, option, blocked, type Declaration, type Infer, type Stop } from 'charmkit';
import type { takeOverDeclaration } from './declaration.js';

type Adoption = Infer<typeof takeOverDeclaration.appState.adoption>;
type Values = Readonly<Record<string, unknown>>;

export interface PythonOption {
  default: string | boolean;
  /** The add-on that it describes. One that is running is left as it is. */
  addon?: string;
  sensitive?: boolean;
}

export interface Unsupported {
  options: Record<string, PythonOption>;
  /** From each endpoint to its interface. */
  provides: Record<string, string>;
  requires: Record<string, string>;
  /** From each action to its parameters, and what to do instead. */
  actions: Record<string, { params: NonNullable<Declaration['actions']>[string]['params']; instead: string }>;
}

function mapValues<T, U>(record: Record<string, T>, convert: (value: T) => U): Record<string, U> {
  return Object.fromEntries(Object.entries(record).map(([name, value]) => [name, convert(value)]));
}

function declareOption({ default: value, addon, sensitive }: PythonOption): NonNullable<Declaration['config']>[string] {
  const description = addon
    ? `Of the Python charm's ${addon} add-on, which this charm neither installs nor changes, whatever the value. See docs/how-to/migrate-from-python.md.`
    : 'Not implemented: any value but the default blocks. It is here so that a refresh cannot drop one silently.';
  return typeof value === 'boolean'
    ? option.boolean({ description, default: value })
    : option.string({ description, default: value, sensitive });
}

export function declareUnsupported({
  options,
  provides,
  requires,
  actions,
}: Unsupported): Required<Pick<Declaration, 'config' | 'provides' | 'requires' | 'actions'>> {
  const endpoint = (name: string): NonNullable<Declaration['provides']>[string] => ({
    interface: defineInterface({ name, provider: {}, requirer: {} }),
    optional: true,
  });
  return {
    config: mapValues(options, declareOption),
    provides: mapValues(provides, endpoint),
    requires: mapValues(requires, endpoint),
    actions: mapValues(actions, ({ params, instead }) => ({ description: `Not implemented; ${instead}.`, params })),
  };
}

/** The handlers of the actions that are not implemented. */
export function unsupportedHandlers({ actions }: Unsupported): Record<string, () => Stop> {
  const handlers = Object.entries(actions).map(
    ([name, { instead }]) => [name, () => blocked(`action ${name} is not implemented; ${instead}`)] as const,
  );
  return Object.fromEntries(handlers);
}

/** Removing one of these would cut the workers off from the API, or make the encrypted Secrets unreadable. */
const UNSAFE_TO_REMOVE = ['ha', 'ha-cluster-vip', 'ha-cluster-dns', 'vault-kv'];

const notImplemented = (kind: string, name: string, command: string): string =>
  `${kind} ${name} is not implemented; ` +
  (UNSAFE_TO_REMOVE.includes(name)
    ? `if the cluster runs on it, go back to the Python charm and move off it there; only otherwise ${command}`
    : command);

const plain = (value: unknown): unknown => (typeof value === 'string' ? value.trim() : value);
const isDefault = (value: unknown, declared: PythonOption): boolean =>
  String(plain(value)).toLowerCase() === String(declared.default);

/** The add-ons whose switch is on. That is the default, since a take-over must see what the Python charm had. */
export function addonsSwitchedOn({ options }: Unsupported, config: Values): string[] {
  return Object.entries(options).flatMap(([name, { addon, default: on }]) =>
    on === true && config[name] ? (addon ?? []) : [],
  );
}

/** What `adopt` records: the add-ons that stay, and the options that they were made with. */
export function keptAddons(unsupported: Unsupported, config: Values): Omit<Adoption, 'at'> {
  const described = Object.entries(unsupported.options).filter(([, { addon }]) => addon);
  return {
    addonOptions: Object.fromEntries(described.map(([name]) => [name, digest(plain(config[name]))])),
    addons: addonsSwitchedOn(unsupported, config),
  };
}

/** `adoption` is `pending` while the add-ons' options are still those that the Python charm acted on. */
export function optionsInUse(
  { options }: Unsupported,
  config: Values,
  application: string,
  adoption: Adoption | 'pending' | undefined,
): string[] {
  return Object.entries(options).flatMap(([name, declared]) => {
    const value = config[name];
    const reset = `run: juju config ${application} --reset ${name}`;
    if (!declared.addon) return isDefault(value, declared) ? [] : notImplemented('option', name, reset);
    if (adoption === 'pending') return [];
    const unmanaged = `option ${name} would have no effect, since this charm does not manage the ${declared.addon} add-on`;
    if (!adoption) return isDefault(value, declared) || value === false ? [] : `${unmanaged}; ${reset}`;
    if (adoption.addonOptions[name] === digest(plain(value))) return [];
    return `${unmanaged}; set it back, and change the add-on with kubectl`;
  });
}

const endpointsOf = ({ provides, requires }: Unsupported): string[] => Object.keys({ ...provides, ...requires });

export function endpointsInUse(
  unsupported: Unsupported,
  relations: Readonly<Record<string, readonly { application: string }[] | undefined>>,
  application: string,
): string[] {
  return endpointsOf(unsupported).flatMap((name) =>
    (relations[name] ?? []).map((other) =>
      notImplemented('endpoint', name, `run: juju remove-relation ${application}:${name} ${other.application}`),
    ),
  );
}

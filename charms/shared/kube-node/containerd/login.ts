// The `registry-credentials` option.
import { isStop, refuse, type Context, type SecretContent, type Stop } from 'charmkit';
import type { RegistryLogin } from '../../kubernetes/components/containerd.js';
import { machineRecord } from '../../kubernetes/records.js';
import type { NodeDeclaration } from '../declaration.js';

export const LOGIN_OPTION = 'registry-credentials';

const KEYS = ['endpoint', 'username', 'password'] as const;
/** Room for a service account's JSON key, which some registries take as the password. */
const MAX_LENGTH = 8192;
const HOST = /^(?:https?:\/\/)?([a-z0-9][a-z0-9.-]*(?::\d{1,5})?)(?:\/\S*)?$/;
/** containerd looks a login up by the host that it connects to. */
const DOCKER_HUB = { names: ['docker.io', 'index.docker.io'], host: 'registry-1.docker.io' };

/**
 * The last good login. containerd's config keeps it while the secret is unusable, and until a turn has removed the
 * login.
 */
export const lastLogin = machineRecord<RegistryLogin>('registry-login');

export interface LoginFacts {
  /** The secret's, or else the last that was good. */
  login?: RegistryLogin;
  refusal?: Stop;
}

export function readLogin(content: SecretContent): RegistryLogin | Stop {
  const refusal = (rule: string): Stop =>
    refuse({ option: LOGIN_OPTION, rule, remedy: 'correct it with juju update-secret, giving all three keys' });
  // A value that was read from a file ends as the file does. Trimming takes a byte order mark off too.
  const valueOf = (key: string): string => content[key]?.trim() ?? '';
  for (const key of KEYS) {
    const value = valueOf(key);
    if (value === '') return refusal(`its secret needs endpoint, username and password, and lacks ${key}`);
    if (value.length > MAX_LENGTH) return refusal(`its secret's ${key} is longer than ${MAX_LENGTH} characters`);
    // TOML, unlike JSON, has no room for this character in a string.
    if (value.includes('\x7f')) return refusal(`its secret's ${key} has a delete character`);
  }
  const [, host] = HOST.exec(valueOf('endpoint').toLowerCase()) ?? [];
  if (!host) return refusal("its secret's endpoint is not a registry's host, such as example.azurecr.io");
  return {
    host: DOCKER_HUB.names.includes(host) ? DOCKER_HUB.host : host,
    username: valueOf('username'),
    password: valueOf('password'),
  };
}

export function observeLogin({ config, machine, secrets, unit, conceal }: Context<NodeDeclaration>): LoginFacts {
  const last = lastLogin.read(machine);
  if (last) conceal(last.password);
  const uri = config[LOGIN_OPTION];
  if (uri === undefined) return { login: last };
  const content = secrets.latest(uri);
  const remedy = `run: juju grant-secret ${uri} ${unit.application}`;
  const read = content
    ? readLogin(content)
    : refuse({ option: LOGIN_OPTION, value: uri, rule: 'that secret is missing or not granted', remedy });
  return isStop(read) ? { login: last, refusal: read } : { login: read };
}

import { blocked, digest, isStop, refuse, type SecretContent, type Stop } from 'charmkit';
import { accountOf, type Account } from '../../shared/azure/account.js';
import { credentialFrom, parseCredential, type Credential, type Parsed } from '../../shared/azure/credential.js';
import type { AcceptedLogin, ReadContext } from './declaration.js';

/** The application's own copy of the last credential that Azure accepted. */
export const ACCOUNT_SECRET = 'azure-account';
const ACCOUNT_VERSION = '1';
const GRANT_RETRY_SECONDS = 60;

/** The credential that the operator has chosen, which Azure may not have seen yet. */
export interface OfferedCredential {
  credential: Credential;
  stamp: string;
  /** For messages: `credentials`, `credentials-secret` or `the cloud credential`. */
  source: string;
  /** How to replace it. */
  remedy: string;
  secretUri?: string;
  fromTrust?: boolean;
}

export function untrusted({ unit }: Pick<ReadContext, 'unit'>): Stop {
  return blocked(`missing credentials access; grant with: juju trust ${unit.application}`);
}

/** Neither option gives a credential, and Juju gives none. */
export function lacksTrust({ config, cloud }: ReadContext): boolean {
  return !config['credentials-secret'] && config.credentials.trim() === '' && !cloud();
}

function chosen(context: ReadContext): (Omit<OfferedCredential, 'credential' | 'stamp'> & { parsed: Parsed }) | Stop {
  const { config, secrets, unit } = context;
  const uri = config['credentials-secret'];
  if (uri) {
    const content = secrets.latest(uri);
    if (!content) {
      const remedy = `grant it with: juju grant-secret ${uri} ${unit.application}`;
      return blocked(`credentials-secret is ${uri}, but that secret cannot be read; ${remedy}`, GRANT_RETRY_SECONDS);
    }
    const parsed = content.credentials ? parseCredential(content.credentials) : credentialFrom(content);
    return {
      parsed,
      source: 'credentials-secret',
      remedy: `correct it with: juju update-secret ${uri}`,
      secretUri: uri,
    };
  }
  if (config.credentials.trim() !== '') {
    const remedy = `correct it with: juju config ${unit.application} credentials=@<file>`;
    return { parsed: parseCredential(config.credentials), source: 'credentials', remedy };
  }
  const cloud = context.cloud();
  if (!cloud) return untrusted(context);
  if (cloud.type !== 'azure') return blocked(`this model's cloud is ${cloud.type}, not Azure; set credentials-secret`);
  const parsed = credentialFrom({ endpoint: cloud.endpoint, ...cloud.credential?.attrs });
  return { parsed, source: 'the cloud credential', remedy: 'correct it with: juju update-credential', fromTrust: true };
}

/**
 * Reads the credential from the first source that is set. If that one is unusable, the next is not tried: a mistake
 * must not silently log in as someone else.
 */
export function readOffer(context: ReadContext): OfferedCredential | Stop {
  const found = chosen(context);
  if (isStop(found)) return found;
  const { parsed, ...origin } = found;
  if ('problem' in parsed) return refuse({ option: origin.source, rule: parsed.problem, remedy: origin.remedy });
  if (parsed.identityPath && context.config['managed-identity'].trim().toLowerCase() === 'false') {
    const rule = `${origin.source} is a managed identity, with no password to give to clients`;
    const remedy = `give a service principal, or run: juju config ${context.unit.application} managed-identity=auto`;
    return refuse({ option: 'managed-identity', value: false, rule, remedy });
  }
  if (parsed.password) context.conceal(parsed.password);
  return { ...origin, credential: parsed, stamp: digest([context.model.uuid, parsed]) };
}

export function accountSecret(account: Account): SecretContent {
  return { version: ACCOUNT_VERSION, account: JSON.stringify(account) };
}

/** The last credential that Azure accepted. */
export function readAccount(
  context: ReadContext,
  offer: OfferedCredential | Stop,
  login?: AcceptedLogin,
): Account | Stop | undefined {
  const kept = context.secrets.owned(ACCOUNT_SECRET);
  if (kept && kept.version !== ACCOUNT_VERSION) {
    return blocked(`the secret ${ACCOUNT_SECRET} is from a newer revision of this charm; refresh to that revision`);
  }
  if (login && !isStop(offer) && offer.stamp === login.stamp) return accountOf(offer.credential, login);
  if (!kept?.account) return undefined;
  const account = JSON.parse(kept.account) as Account;
  if (account.credential.password) context.conceal(account.credential.password);
  return account;
}

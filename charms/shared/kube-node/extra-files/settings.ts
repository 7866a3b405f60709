import { digest, isStop, refuse, type Config, type Context, type SecretContent, type Stop } from 'charmkit';
import { readConfigMap } from '../../kubernetes/extra-config.js';
import type { NodeDeclaration } from '../declaration.js';
import { FILES_OPTION, FOLDER, pathOf, SECRET_OPTION } from './declaration.js';

const MAX_FILES = 64;
/** The files of the option are part of the settings, which every peer reads in each change. */
const MAX_KIB = 128;
const NAME = /^\w([\w.-]{0,98}\w)?$/;

type Files = Record<string, string>;

export interface ExtraFiles {
  /** The text of each file, by name. */
  plain: Files;
  /** Of each of the secret's files, only a digest. So new content is a change, and old settings mean the old content. */
  secret: Files;
}

export interface ExtraFileFacts {
  /** What the secret holds now. Undefined if it is not set, or cannot be read. */
  secret?: SecretContent;
  /** What is in the folder. A secret keeps no earlier content that a new revision's rollback could use. */
  written: Files;
}

export const digestOf = (name: string, content: string): string => digest([FOLDER, name, content]);

/** Go's PEM reader finds no certificate after a byte order mark. */
export const cleaned = (text: string): string => text.replace(/^\ufeff/, '').replaceAll('\r\n', '\n');

export function observeExtraFiles({ config, machine, secrets }: Context<NodeDeclaration>): ExtraFileFacts {
  const uri = config[SECRET_OPTION];
  const written = machine.listDirectory(FOLDER).map((name) => [name, machine.readFile(pathOf(name)) ?? ''] as const);
  return { secret: uri === undefined ? undefined : secrets.latest(uri), written: Object.fromEntries(written) };
}

function readFiles(option: string, given: Record<string, unknown>): Files | Stop {
  const refusal = (rule: string, remedy: string): Stop => refuse({ option, rule, remedy });
  const entries = Object.entries(given);
  if (entries.length > MAX_FILES) return refusal(`it has ${entries.length} files`, `give at most ${MAX_FILES}`);
  const files = new Map<string, string>();
  for (const [key, content] of entries) {
    const name = key.trim().startsWith(`${FOLDER}/`) ? key.trim().slice(FOLDER.length + 1) : key.trim();
    if (!NAME.test(name)) {
      return refusal(
        `${JSON.stringify(key.slice(0, 100))} is not a file directly in ${FOLDER}`,
        'give a name such as oidc-ca.crt, of up to 100 letters, digits, dots and hyphens',
      );
    }
    if (files.has(name)) return refusal(`it has ${name} twice`, 'keep one');
    if (typeof content !== 'string')
      return refusal(`${name} is not text`, `write "${name}: |" and indent the file below it`);
    if (/[\0\ufffd]/.test(content)) return refusal(`${name} is not UTF-8 text`, 'save it as UTF-8');
    files.set(name, cleaned(content));
  }
  const kib = Math.ceil(Buffer.byteLength([...files.values()].join('')) / 1024);
  return kib > MAX_KIB
    ? refusal(`its files take ${kib} KiB`, `give at most ${MAX_KIB} KiB`)
    : Object.fromEntries(files);
}

function readSecretFiles(uri: string | undefined, content: SecretContent | undefined): Files | Stop {
  if (uri === undefined) return {};
  if (content) return readFiles(SECRET_OPTION, content);
  const remedy = `grant it to this application with: juju grant-secret ${uri} APPLICATION`;
  return refuse({ option: SECRET_OPTION, value: uri, rule: 'that secret is missing or not granted', remedy });
}

/** With no files this gives nothing, so that the settings are the same value as in the first release. */
export function extraFilesOf(config: Config<NodeDeclaration>, facts: ExtraFileFacts): ExtraFiles | Stop | undefined {
  const read = readConfigMap(FILES_OPTION, config[FILES_OPTION], '{oidc-ca.crt: TEXT}');
  const plain = isStop(read) ? read : readFiles(FILES_OPTION, read.map);
  if (isStop(plain)) return plain;
  const secret = readSecretFiles(config[SECRET_OPTION], facts.secret);
  if (isStop(secret)) return secret;
  const twice = Object.keys(secret).find((name) => Object.hasOwn(plain, name));
  if (twice) return refuse({ option: FILES_OPTION, rule: `${SECRET_OPTION} has ${twice} too`, remedy: 'keep one' });
  if (Object.keys({ ...plain, ...secret }).length === 0) return undefined;
  const digests = Object.entries(secret).map(([name, content]) => [name, digestOf(name, content)] as const);
  return { plain, secret: Object.fromEntries(digests) };
}

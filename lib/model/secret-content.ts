import { parse } from 'yaml';
import { isRecord } from './state.js';
import { ModelError, type Databag, type JujuTraits } from './types.js';

const KEY = /^[a-z](-?[a-z0-9]){2,}$/;
const LIMITS = { small: { value: 8 * 1024, total: 64 * 1024 }, large: { value: 1_000_000, total: 1_000_000 } };

type SecretSize = JujuTraits['secretSize'];

/** From `secret:<id>`, `secret://<model>/<id>` or the bare id. */
export function secretIdOf(uri: string): string | undefined {
  return /^(?:secret:(?:\/\/[0-9a-f-]{36}\/)?)?([0-9a-v]{20})$/.exec(uri)?.[1];
}

/** The UUID in `secret://<model>/<id>`. */
export function secretModelOf(uri: string): string | undefined {
  return /^secret:\/\/([0-9a-f-]{36})\//.exec(uri)?.[1];
}

export function checkSecretContent(content: Databag, limit: SecretSize = 'large'): Databag {
  let total = 0;
  for (const [key, value] of Object.entries(content)) {
    if (!KEY.test(key)) throw new ModelError(`key "${key}" not valid`);
    const bytes = Buffer.byteLength(value);
    const size = limit === 'large' ? 4 * Math.ceil(bytes / 3) : bytes;
    if (size > LIMITS[limit].value) throw new ModelError(`secret content for key "${key}" too large: ${size} bytes`);
    total += size;
  }
  if (total > LIMITS[limit].total) throw new ModelError(`secret content too large: ${total} bytes`);
  return content;
}

function pairsInFile(path: string, text: string, limit: SecretSize): [string, string][] {
  const size = Buffer.byteLength(text);
  if (size > LIMITS[limit].total) throw new ModelError(`secret content in file "${path}" too large: ${size} bytes`);
  let document: unknown;
  try {
    document = text.startsWith('{"') ? JSON.parse(text) : parse(text, { schema: 'failsafe', logLevel: 'error' });
  } catch {
    // The parser's message would quote the secret.
    document = undefined;
  }
  if (!isRecord(document)) throw new ModelError('the secret file is not a JSON or YAML map');
  return Object.entries(document).map(([key, value]) => {
    if (typeof value === 'object') throw new ModelError(`the value of key "${key}" is not a string`);
    return [key, String(value)];
  });
}

/**
 * Turns `k=v`, `k#base64=`, `k#file=` and a `--file` into content, as `add-secret` and `secret-add` do.
 * https://github.com/juju/juju/blob/v3.6-rc1/core/secrets/createsecret.go
 */
export function secretContent(
  pairs: readonly string[],
  file: string | undefined,
  readFile: (path: string) => string,
  limit: SecretSize = 'large',
): Databag {
  const given = pairs.map((pair): [string, string] => {
    const split = pair.indexOf('=');
    if (split < 1 || split === pair.length - 1) throw new ModelError(`key value "${pair}" not valid`);
    const [key, value] = [pair.slice(0, split), pair.slice(split + 1)];
    return key.endsWith('#file') ? [key.slice(0, -'#file'.length), readFile(value)] : [key, value];
  });
  const decoded = [...given, ...(file === undefined ? [] : pairsInFile(file, readFile(file), limit))].map(
    ([key, value]) =>
      key.endsWith('#base64')
        ? [key.slice(0, -'#base64'.length), Buffer.from(value, 'base64').toString()]
        : [key, value],
  );
  return checkSecretContent(Object.fromEntries(decoded) as Databag, limit);
}

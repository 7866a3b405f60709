const HIDDEN = '<redacted>';
/** Shorter values would match ordinary words. */
const MIN_LENGTH = 6;
const PRIVATE_KEY = /-----BEGIN [A-Z ]*PRIVATE KEY-----[\s\S]*?(-----END [A-Z ]*PRIVATE KEY-----|$)/g;
const SECRET_NAME = String.raw`[\w-]*(?:secret|password|passwd|token)`;
/** Keys of a secret or a credential that name something, and that a message may need to show. */
const PUBLIC_KEY = /(^|-)(id|endpoint|stamp|path|name|type|identity|cloud)$/;

const literally = (text: string): string => text.replace(/\W/g, '\\$&');

/** Hides the value on each `key: value` or `key=value` line whose key is named or sounds secret. */
export function hideSecretLines(text: string, keys: readonly string[] = []): string {
  const names = [SECRET_NAME, ...keys.map(literally)].join('|');
  return text.replace(new RegExp(String.raw`(?<![\w-])((?:${names})\\?["']?\s*[:=] ?).+`, 'gi'), `$1${HIDDEN}`);
}

/** Remembers the secret values that a hook has seen, and takes them out of what it says. */
export class Redactor {
  private readonly values = new Set<string>();

  conceal(value: unknown): void {
    if (typeof value === 'object' && value !== null) {
      for (const [key, inner] of Object.entries(value)) if (!PUBLIC_KEY.test(key)) this.conceal(inner);
    } else if (typeof value === 'string' && value.trim().length >= MIN_LENGTH) {
      this.values.add(value.trim());
    }
  }

  /** For a file that may hold a credential from before, which this hook has not read from its source. */
  concealFile(content: string, secret: true | readonly string[] | undefined): void {
    if (secret === true) return this.conceal(content.includes('\n') ? undefined : content);
    for (const key of secret ?? []) {
      const values = content.matchAll(
        new RegExp(String.raw`${literally(key)}["']?\s*[:=]\s*(?:"((?:\\.|[^"])*)"|(\S+))`, 'g'),
      );
      for (const [, quoted, bare] of values) this.conceal(quoted ?? bare);
    }
  }

  scrub(text: string): string {
    let clean = text.replace(PRIVATE_KEY, HIDDEN);
    for (const value of [...this.values].sort((a, b) => b.length - a.length)) {
      clean = clean.replaceAll(value, HIDDEN).replaceAll(JSON.stringify(value).slice(1, -1), HIDDEN);
    }
    return clean;
  }
}

// These values go into commands and paths, and a charm may have them from its operator. So each must be what it claims.
import { CharmError } from './mistake.js';
import type { AnyPlan } from './plan.js';

const ACCOUNT = String.raw`[A-Za-z_][\w.-]{0,31}`;

const FORMS = {
  package: [/^[^\s=-][^\s=]*(=\d[\w.+~:*-]*)?$/, 'NAME or NAME=VERSION, with a version as apt gives it'],
  user: [new RegExp(`^${ACCOUNT}$`), 'a name of at most 32 letters, digits, dots, dashes and underscores'],
  owner: [new RegExp(`^${ACCOUNT}(:${ACCOUNT})?$`), 'USER or USER:GROUP, by name'],
  path: [/^(\/[^/\0]+)+$/, 'an absolute path with no slash at its end'],
  sha256: [/^\s*[\da-f]{64}\s*$/i, '64 hexadecimal digits, as sha256sum prints them'],
} as const;

function checkForm(what: string, value: string | undefined, form: keyof typeof FORMS): void {
  const [pattern, rule] = FORMS[form];
  if (value !== undefined && !pattern.test(value))
    throw new CharmError(`${what} is ${JSON.stringify(value.slice(0, 120))}, but it must be ${rule}; correct it`);
}

export function checkNames({ packages = [], users = [], files = [], directories = [], archives = [] }: AnyPlan): void {
  for (const text of packages) checkForm('a package', text, 'package');
  for (const { name, home, groups = [] } of users) {
    checkForm('a user', name, 'user');
    checkForm(`the home of ${name}`, home, 'path');
    for (const group of groups) checkForm(`a group of ${name}`, group, 'user');
  }
  for (const { path, owner } of [...files, ...directories]) checkForm(`the owner of ${path}`, owner, 'owner');
  for (const { path } of [...directories, ...archives]) checkForm('a directory', path, 'path');
  for (const { path, sha256 } of archives) checkForm(`the sha256 of ${path}`, sha256, 'sha256');
}

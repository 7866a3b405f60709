// The `juju` commands that the README and the docs show.
import { execaSync } from 'execa';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT } from '../../e2e/support/controller.js';

/** The arguments that bash gives the client for a line, which may end in a pipe, a redirection or a comment. */
export function argumentsOf(line: string): string[] {
  const [command] = /^(?:'[^']*'|"[^"]*"|[^'"|>;&])*/.exec(line);
  const { stdout } = execaSync('bash', ['-fc', `juju() { printf '%s\\0' "$@"; }\n${command}`]);
  return stdout.split('\0').slice(0, -1);
}

/** The commands in a page's code blocks. A quoted argument may span lines. */
export function commandsInBlocks(page: string): string[] {
  const blocks = readFileSync(join(ROOT, page), 'utf8').match(/^ *```\w*\n.*?^ *```$/gms) ?? [];
  const command = /(?<=^ *(?:\$ )?)juju (?:'[^']*'|"[^"]*"|\\\n| #.*|[^'"\n])*/gm;
  return blocks.flatMap((block) => block.match(command) ?? []);
}

/** The commands in a page's sentences and tables. Many are only the start of one. */
export function commandsInText(page: string): string[] {
  const text = readFileSync(join(ROOT, page), 'utf8').replace(/^ *```\w*\n.*?^ *```$/gms, '');
  return [...text.matchAll(/`(juju [^`]*?)\\?`/g)].map(([, command]) => command.replace(/\s*\n\s*/g, ' '));
}

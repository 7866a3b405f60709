import { afterAll } from '@jest/globals';
import { strToU8, zipSync } from 'fflate';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';

/** Text, or content with its Unix mode. */
export type Files = Record<string, string | [content: string | Uint8Array, mode: number]>;

/** A temporary directory for the tests of one file. */
export function useScratch() {
  const root = mkdtempSync(join(tmpdir(), 'juju-local-'));
  afterAll(() => rmSync(root, { recursive: true, force: true }));
  const write = (name: string, content: string | Uint8Array) => {
    mkdirSync(dirname(join(root, name)), { recursive: true });
    writeFileSync(join(root, name), content);
    return join(root, name);
  };
  return { root, write, directory: () => mkdtempSync(join(root, 'd-')) };
}

export function zip(files: Files): Uint8Array {
  const entries = Object.entries(files).map(([name, file]) => {
    const [content, mode] = typeof file === 'string' ? [file, 0o644] : file;
    const attrs = (mode > 0o7777 ? mode : mode | 0o100000) * 0x10000;
    return [name, [typeof content === 'string' ? strToU8(content) : content, { os: 3, attrs, mtime: '2020-01-02' }]];
  });
  return zipSync(Object.fromEntries(entries));
}

// Notes each hook in `history`, then runs the option `on-hook`, with the hook's name in $hook.
const DISPATCH = `#!/bin/bash
set -e
hook=\${JUJU_DISPATCH_PATH#*/}
echo "$hook" >> history
case $JUJU_DISPATCH_PATH in
  actions/*) eval "$(action-get script)"; exit ;;
  hooks/start) status-set active ready ;;
esac
eval "$(config-get on-hook)"
`;

/** A shell charm that a test programs through its `on-hook` option and its `do` action. */
export function probeCharm(files: Files = {}): Files {
  return {
    'metadata.yaml': 'name: probe\nsummary: s\ndescription: d\nprovides: {out: probe}\nrequires: {in: probe}\n',
    'manifest.yaml': 'bases: [{name: ubuntu, channel: "24.04", architectures: [amd64]}]\n',
    'config.yaml': `options:
      on-hook: {type: string, default: "", description: Shell code}
      subnet: {type: string, default: first, description: A name}
      port: {type: int, description: A number}
      debug: {type: boolean, default: false, description: A switch}`,
    'actions.yaml': 'do: {description: Runs shell code, params: {script: {type: string}}, required: [script]}\n',
    dispatch: [DISPATCH, 0o755],
    ...files,
  };
}

import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { STAND_INS } from '../../charms/related/support.js';
import { PYTHON_CHARMS } from '../../charms/take-over/python-juju.js';
import { zip } from '../../local/support/charms.js';
import { bundle } from '../../support/bundle.js';
import { ROOT } from '../support/controller.js';

const { easyrsa, etcd, containerd, calico } = STAND_INS;
const CHARMS = { ...PYTHON_CHARMS, easyrsa, etcd, containerd, calico };

/** Packs charms with the Python ones' names. Their program is under venv/, which a refresh deletes. */
export async function packFixtures(directory: string): Promise<(name: string) => string> {
  const program = await bundle(join(ROOT, 'tests/e2e/take-over/dispatch.ts'));
  const pathOf = (name: string) => join(directory, `${name}.charm`);
  for (const [name, { options = {}, ...metadata }] of Object.entries(CHARMS)) {
    const archive = zip({
      'metadata.yaml': JSON.stringify({ name, summary: name, description: name, ...metadata }),
      'manifest.yaml': 'bases: [{name: ubuntu, channel: "22.04", architectures: [amd64]}]\n',
      'config.yaml': JSON.stringify({ options }),
      'venv/charm.cjs': program,
      dispatch: ['#!/bin/sh\nexec /usr/local/bin/node "$PWD/venv/charm.cjs"\n', 0o755],
    });
    writeFileSync(pathOf(name), archive);
  }
  return pathOf;
}

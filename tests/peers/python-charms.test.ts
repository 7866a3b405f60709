import { expect } from '@jest/globals';
import { execa } from 'execa';
import { JUJU_LOCAL, useController } from '../e2e/support/controller.js';
import { python, pythonCharm } from './support.js';

const local = useController();

local.test(
  'under jubilant, an ops charm and a reactive one trade data and secrets with a TypeScript charm',
  async () => {
    const { directory, home } = local;
    await execa('node', ['bin/charmkit.js', 'pack', '--output', directory, 'tests/peers/charms/exchange']);
    const charms = [`${directory}/exchange.charm`, pythonCharm('ops', directory), pythonCharm('reactive', directory)];
    const { stdout } = await execa(python('tools/bin/python'), ['tests/peers/drive.py', JUJU_LOCAL, ...charms], {
      env: { JUJU_LOCAL_HOME: home },
    });

    const heard = (note) => ({
      exchange: {
        'ops-peer': { note: 'from ops é\n', word: 'secret of ops' },
        'reactive-peer': { note: 'from reactive é\n', word: 'secret of reactive' },
      },
      'ops-peer': { note, word: `secret ${note}` },
      'reactive-peer': { note, word: `secret ${note}` },
    });
    expect(JSON.parse(stdout)).toEqual({
      before: heard('hello'),
      after: heard('changed: <&>'),
      config: { note: 'changed: <&>' },
      related: ['ops-peer', 'reactive-peer'],
    });
  },
);

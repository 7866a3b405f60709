import { beforeAll, describe, expect, test } from '@jest/globals';
import { charmFiles } from '../../lib/charm/metadata.js';
import { option, schema } from '../../lib/index.js';
import { charmOf, deployed } from './support.js';

describe('preview', () => {
  let model;
  beforeAll(async () => {
    model = await deployed(
      {
        config: {
          subnetName: option.string({ description: '', default: 'default' }),
          flags: option.string({ description: '', default: '' }),
          count: option.int({ description: '', default: 1 }),
          loud: option.boolean({ description: '', default: false }),
          password: option.string({ description: '', sensitive: true }),
        },
        plan: ({ settings }) => ({ files: [{ path: '/etc/app', content: `all ${JSON.stringify(settings)}` }] }),
      },
      { config: { subnetName: 'now' } },
    );
  });
  const previewed = async (params) =>
    JSON.parse(/^\+all (.*)$/m.exec((await model.run('app/0', 'preview', params)).results.diff)[1]);

  test.each([
    [['set=subnetName=apps count=3 loud=T'], { subnetName: 'apps', count: 3, loud: true }],
    [['set=subnetName=1.30 flags=007'], { subnetName: '1.30', flags: '007' }],
    [[`set=flags="v=3 a='b' \\"c\\"" subnetName=`], { flags: `v=3 a='b' "c"`, subnetName: '' }],
    [[`set=flags='{a: $HOME} # b'`, '--string-args'], { flags: '{a: $HOME} # b' }],
    [['set=--reset subnetName,count loud=true'], { subnetName: 'default', loud: true }],
    [{ set: '\ufeff  count=2 \\\r\n\tflags=a\\ b\r\n' }, { count: 2, flags: 'a b' }],
    [['config.flags=x', 'config.count=2'], { flags: 'x', count: 2 }],
    [['config={subnetName: apps}', '--string-args'], { subnetName: 'apps' }],
    [{ config: { subnetName: 'apps', flags: { a: { b: 1 } } } }, { subnetName: 'apps', flags: '{"a":{"b":1}}' }],
  ])('takes %j', async (params, values) => {
    expect(await previewed(params)).toMatchObject(values);
  });

  test.each([
    ['subnetname=apps', 'an option in set is "subnetname", but app has no such option; the nearest is subnetName'],
    ['count=2.5', 'count is "2.5", but Juju takes only a whole number for it'],
    ['loud=yes', 'loud is "yes", but Juju takes only true or false for it'],
    ['password=hunter two', 'its word 2 is not option=value'],
    ['password="hunter two', 'a quote that is never closed'],
    ['flags=@args.txt', 'cannot read the file that follows an @'],
    ['count=1 count=2', 'it names an option twice'],
    [`flags=${'x'.repeat(300_000)}`, 'longer than 256 KiB'],
  ])('refuses set=%.30s', async (set, reason) => {
    const { status, message } = await model.run('app/0', 'preview', { set });
    expect([status, message]).toEqual(['failed', expect.stringContaining(reason)]);
    expect(message).not.toContain('hunter');
  });
});

describe("an action's schema", () => {
  const params = {
    labels: schema.optional(schema.record(schema.string())),
    nested: schema.optional(schema.object({ anything: schema.unknown(), maybe: schema.nullable(schema.object({})) })),
    name: schema.optional(schema.string({ pattern: '^(?!admin)\\w+$', $schema: 'x' })),
    word: schema.optional(schema.string({ pattern: '^\\w+$' })),
    ratio: schema.optional(schema.number({ exclusiveMinimum: 0, maximum: 1 })),
  };
  const parts = { actions: { try: { description: 'Tries.', params } }, run: { try: () => ({ ran: true }) } };

  test('reaches Juju without what Juju cannot read', () => {
    const { name, word, ratio } = charmFiles(charmOf(parts)).actions.try.params;
    expect({ name, word, ratio }).toEqual({
      name: { type: 'string' },
      word: { type: 'string', pattern: '^\\w+$' },
      ratio: { type: 'number', maximum: 1 },
    });
  });

  test('takes a map wherever it allows one, and is still enforced whole', async () => {
    const model = await deployed(parts);
    const maps = { labels: { a: 'b' }, nested: { anything: { a: { b: 1 } }, maybe: {} } };
    expect((await model.run('app/0', 'try', maps)).results.ran).toBe('true');
    expect((await model.run('app/0', 'try', { name: 'admin' })).message).toContain('name must match pattern');
    expect((await model.run('app/0', 'try', { ratio: 0 })).message).toContain('ratio must be > 0');
  });
});

import { describe, expect, test } from '@jest/globals';
import fc from 'fast-check';
import { parseYaml, schema, template } from '../../lib/index.js';

const site = template(import.meta.url, 'fixtures/site.json.hbs', {
  format: 'json',
  output: schema.object({ port: schema.integer({ maximum: 65535 }), name: schema.string() }),
});
const services = (address) => schema.array(schema.object({ kind: schema.string(), clusterIP: address }));
const yaml = (file, address = schema.string({ pattern: '^[0-9.]+$' })) =>
  template(import.meta.url, `fixtures/${file}`, { format: 'yaml', output: services(address) });

describe('templates', () => {
  test('any text comes through JSON and YAML unchanged', () => {
    const service = yaml('service.yaml.hbs', schema.string());
    const text = fc.oneof(
      fc.string({ unit: 'binary' }),
      fc.constantFrom('<a&b>', '{{x}}', 'null', '010', '\u0085\u2028'),
    );
    fc.assert(
      fc.property(text, (name) => {
        expect(JSON.parse(site({ port: 1, name })).name).toBe(name);
        expect(service.parsed({ dns_server: name })).toEqual([{ kind: 'Service', clusterIP: name }]);
      }),
    );
  });

  test.each([
    [() => site({ prot: 1, name: 'a' }), /site\.json\.hbs: "port" not defined/],
    [() => yaml('service.yaml.hbs')({ dnsServer: '10.0.0.1' }), /service\.yaml\.hbs: "dns_server" not defined/],
    [() => yaml('bare.yaml.hbs')({}), /bare\.yaml\.hbs: 0\.clusterIP must match/],
    [() => site({ port: 70000, name: 'a' }), /site\.json\.hbs: port must be <= 65535/],
    [() => site({ port: 'hunter2', name: 'a' }), /site\.json\.hbs: the result is not valid JSON$/],
  ])('a fault names the template and the field (%#)', (render, message) => {
    expect(render).toThrow(message);
  });
});

describe('YAML from users', () => {
  test.each(['a: 1\nb: [x]\n', '\ufeffa: 1\r\nb:\r\n  - x\r\n', ' {"a": 1, "b": ["x"]} ', '{a: 1, b: [x]}\n\n'])(
    'reads %j',
    (text) => expect(parseYaml(text)).toEqual({ value: { a: 1, b: ['x'] } }),
  );

  test('a date and a dot stay text', () =>
    expect(parseYaml('[2024-01-01, ., e5, 1.5, .inf]').value).toEqual(['2024-01-01', '.', 'e5', 1.5, Infinity]));

  test.each([
    ['password: hunter2\n  b: [', /not valid YAML \(.* at line 1/],
    ['a: 1\na: 2', /duplicate key at line 2/],
    ['['.repeat(40) + ']'.repeat(40), /more than 32 levels/],
    ['['.repeat(100_000), /more than 32 levels/],
    ['a: hunter2\n---\nb: 2', /more than one document/],
    ['```yaml\na: hunter2\n```', /Markdown fence at line 1/],
    ['a:\n\u00a0\u00a0hunter2: 1', /non-breaking space at line 2/],
    ['a: *hunter2', /bad alias/],
    ['a: &a [*a]', /more than 32 levels/],
    ['x'.repeat(300_000), /larger than 256 KiB/],
  ])('refuses without quoting the text (%#)', (text, message) => {
    expect(parseYaml(text).problem).toMatch(message);
    expect(parseYaml(text).problem).not.toContain('hunter2');
  });
});

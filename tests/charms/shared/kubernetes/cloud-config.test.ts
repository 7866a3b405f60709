import { expect, test } from '@jest/globals';
import { cloudConfigText, readCloudConfigExtra } from '../../../../charms/shared/kubernetes/cloud-config.js';
import { mergeConfig } from '../../../../charms/shared/kubernetes/extra-config.js';

const base = {
  vnetName: 'v',
  vnetResourceGroup: 'g',
  subnetName: '2024',
  securityGroupName: 'null',
  loadBalancerSku: 'standard',
};

test.each([
  ['plain YAML', 'loadBalancerName: k8s\ncloudProviderBackoff: true'],
  ['a BOM and CRLF', '\ufeffloadBalancerName: k8s\r\ncloudProviderBackoff: true\r\n'],
  ['comments, spaces and another order', '---\n# ours\n  cloudProviderBackoff:   yes \n\n  loadBalancerName: "k8s"\n'],
  ['JSON', '{"loadBalancerName": "k8s", "cloudProviderBackoff": true}'],
])('cloud-config-extra as %s gives the same file', (_, text) => {
  expect(cloudConfigText(base, readCloudConfigExtra(text))).toBe(
    JSON.stringify({ ...base, cloudProviderBackoff: true, loadBalancerName: 'k8s' }),
  );
});

test.each(['', '  \n', '{}', '# nothing yet'])('%j adds nothing', (text) => {
  expect(readCloudConfigExtra(text)).toEqual({});
});

test.each([
  ['loadBalancerName=k8s', /not a map of keys to values; give a YAML map/],
  ['- a', /not a map/],
  ['a: [1', /not valid YAML/],
  ['a: 1\na: 2', /not valid YAML \(duplicate key/],
  ['SubnetName: other', /SubnetName comes from azure-integrator; take it out, and set subnetName on azure-integrator/],
  ['{aadClientSecret:hunter2}', /a colon and a space must follow aadClientSecret;/],
  ['aadClientSecret: hunter2', /set credentials on azure-integrator/],
])('%j is refused', (text, message) => {
  const refusal = readCloudConfigExtra(text);
  expect(refusal).toMatchObject({ kind: 'blocked', message: expect.stringMatching(message) });
  expect(refusal.message).toMatch(/^cloud-config-extra /);
  expect(refusal.message).not.toContain('hunter2');
});

test('an extra key replaces ours in any letter case, and text stays text', () => {
  const file = JSON.parse(cloudConfigText(base, { loadbalancersku: 'basic', tags: '{{a}}="b"\n' }));
  expect(file).toEqual({ ...base, loadBalancerSku: 'basic', tags: '{{a}}="b"\n' });
});

test('the order of nested keys does not change the file', () => {
  expect(cloudConfigText(base, { tagsMap: { b: '1', a: '2' } })).toBe(
    cloudConfigText(base, { tagsMap: { a: '2', b: '1' } }),
  );
});

test('a file without a subnet is refused, by template and field', () => {
  expect(() => cloudConfigText({ ...base, subnetName: '' }, {})).toThrow(/cloud-config\.conf\.hbs: subnetName/);
});

test('component configs merge maps, and replace lists and single values', () => {
  const merged = mergeConfig({ a: { b: 1, c: 2 }, list: [1], d: 1 }, { a: { c: 3, 'e.f': 4 }, list: [2], d: null });
  expect(merged).toEqual({ a: { b: 1, c: 3, 'e.f': 4 }, list: [2], d: null });
});

import { expect, test } from '@jest/globals';
import { controlPlaneSkew, workerSkew } from '../../../../charms/shared/kubernetes/upgrade/skew.js';

const running = (minors: number[]) => minors.map((minor) => ({ name: `at-${minor}`, version: `1.${minor}.2` }));
const verdict = (text: string | undefined) => (text === undefined ? undefined : expect.stringContaining(text));

test.each([
  [34, [33, 33], [31, 33], undefined],
  [34, [34, 33], [33], undefined],
  [34, [33], [33, 30], 'Node at-30 runs 1.30.2, and a kubelet may be only 3 minor versions behind'],
  [35, [34, 33], [33], 'cannot skip a minor version; set channel to 1.34 first'],
  [33, [33, 34], [33], 'cannot go back from 1.34'],
])('a control plane to 1.%i, with API servers %j and kubelets %j', (to, servers, kubelets, reason) => {
  expect(controlPlaneSkew(to, { apiServers: running(servers), kubelets: running(kubelets) })).toEqual(verdict(reason));
});

test.each([
  [34, [34, 34], undefined],
  [31, [34], undefined],
  [34, [34, 33], 'at-33 runs 1.33.2, and a kubelet must not be newer'],
  [30, [33, 34], 'set channel to 1.31 or later'],
])('workers to 1.%i, with API servers %j', (to, servers, reason) => {
  expect(workerSkew(to, { apiServers: running(servers), kubelets: [] })).toEqual(verdict(reason));
});

import { expect, test } from '@jest/globals';
import { hasLeader } from '../../../../../charms/shared/kubernetes/addons/cloud/leadership.js';
import { goingBack } from '../../../../../charms/shared/kubernetes/addons/cloud/roll.js';
import { KubernetesApi } from '../../../../../charms/shared/kubernetes/api.js';

const at = (seconds: number): string => new Date(seconds * 1000).toISOString();
const STARTED = 'I0101 00:02:00 1 controllermanager.go:1] Started "service-lb-controller"';
const pod = {
  apiVersion: 'v1',
  kind: 'Pod',
  metadata: { name: 'new', namespace: 'kube-system' },
  spec: { nodeName: 'plane-0', hostNetwork: true },
  status: { containerStatuses: [{ name: 'manager', state: { running: { startedAt: at(100) } } }] },
};

test.each([
  ['has started its controllers', 'Plane-0_id', 110, 120, STARTED, true],
  ['is still loading its config', 'plane-0_id', 110, 170, 'Version: …', false],
  ['has only just won', 'plane-0_id', 110, 112, STARTED, false],
  ['has led for longer than its log goes back', 'plane-0_id', 110, 1000, '', true],
  ['waits out the lease of the pod before it', 'plane-0_id', 10, 99, STARTED, false],
  ['stands by for one on another Node', 'plane-01_id', 110, 120, STARTED, false],
])('whether a pod leads that %s', async (_, holderIdentity, acquired, renewed, log, leads) => {
  const lease = JSON.stringify({ spec: { holderIdentity, acquireTime: at(acquired), renewTime: at(renewed) } });
  const request = async ({ url }) => ({ status: 200, headers: {}, body: url.includes('/pods/new/log') ? log : lease });
  const api = new KubernetesApi({ request }, { server: 'https://api.test', ca: '' });
  expect(await hasLeader({ api, clock: undefined }, [pod])).toBe(leads);
});

test.each([
  [{ aadClientId: 'a', aadClientSecret: 'new' }, 'new'],
  [{ aadClientId: 'a', aadClientSecret: '' }, 'old'],
  [{ aadClientId: 'b', aadClientSecret: 'new' }, 'old'],
])('going back from the login %j uses the %s password', (login, aadClientSecret) => {
  const lastGood = { config: { aadClientId: 'a', aadClientSecret: 'old', subnetName: 'good' } };
  const { config } = goingBack({ config: { ...login, subnetName: 'bad' } }, lastGood);
  expect(config).toEqual({ ...lastGood.config, aadClientSecret });
});

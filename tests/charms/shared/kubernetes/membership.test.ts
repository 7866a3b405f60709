import { describe, expect, test } from '@jest/globals';
import { Etcd, initialCluster } from '../../../../charms/shared/kubernetes/etcd.js';
import { isNodeName, labelPatch, ZONE_LABEL } from '../../../../charms/shared/kubernetes/nodes.js';
import {
  createToken,
  PROXY,
  tokenChanges,
  tokenFor,
  unitIdentity,
} from '../../../../charms/shared/kubernetes/tokens.js';

describe('tokens', () => {
  const node = (unit: string, name: string) => unitIdentity(unit, `system:node:${name}`, 'system:nodes');

  /** Keeps Secrets, and notes each deletion. */
  function fakeApi() {
    const secrets = new Map();
    const deleted: string[] = [];
    return {
      secrets,
      deleted,
      list: async () => ({ ok: true, value: [...secrets.values()] }),
      create: async (secret) => ({ ok: true, value: secrets.set(secret.metadata.name, secret) }),
      delete: async ({ kind, name }) => ({ ok: true, value: [deleted.push(`${kind} ${name}`), secrets.delete(name)] }),
    };
  }

  async function sync(api, wanted, spared: string[] = []): Promise<number> {
    const changes = await tokenChanges(api, ['seed'], wanted, (unit) => spared.includes(unit));
    for (const change of changes) await change();
    return changes.length;
  }

  test('differ by seed, unit, user and group', () => {
    const all = [node('w/0', 'a'), node('w/1', 'a'), node('w/0', 'b'), { ...node('w/0', 'a'), group: 'other' }];
    const tokens = [...all.map((identity) => tokenFor('seed', identity)), tokenFor('other', all[0])];
    expect(new Set(tokens).size).toBe(5);
  });

  test("are stored in the Python charms' form", async () => {
    const api = fakeApi();
    await createToken(api, 'seed', node('kubernetes-worker/0', 'host-a'));
    const [{ metadata, type, data }] = api.secrets.values();
    expect([metadata.namespace, type]).toEqual(['kube-system', 'juju.is/token-auth']);
    expect(metadata.name).toMatch(/^auth-kubernetes-worker-0-[a-z0-9]{10}$/);
    expect(Object.fromEntries(Object.entries(data).map(([key, value]) => [key, atob(value)]))).toEqual({
      uid: 'kubernetes-worker/0',
      username: 'system:node:host-a',
      groups: 'system:nodes',
      password: expect.stringMatching(/^kubernetes-worker\/0::[a-z0-9]{32}$/),
    });
  });

  test('go with their unit, after its Node; shared and spared ones stay', async () => {
    const api = fakeApi();
    await createToken(api, 'seed', PROXY);
    await sync(api, [node('w/0', 'a'), node('w/1', 'b'), node('w/2', 'c')]);
    await sync(api, [node('w/0', 'a')], ['w/2']);
    expect(api.deleted).toEqual(['Node b', expect.stringMatching(/^Secret auth-w-1-/)]);
    expect(api.secrets.size).toBe(3);
    expect(await sync(api, [node('w/0', 'a')], ['w/2'])).toBe(0);
  });

  test('a Node stays when another unit has taken its machine', async () => {
    const api = fakeApi();
    await sync(api, [node('w/0', 'a')]);
    await sync(api, [node('w/1', 'a')]);
    expect(api.deleted).toEqual([expect.stringMatching(/^Secret auth-w-0-/)]);
  });
});

describe('Nodes', () => {
  const nodeWith = (labels, managed?: string) => ({
    metadata: { name: 'a', labels, annotations: { 'charmkit.io/labels': managed } },
  });

  test("lose only the labels that were the charm's", () => {
    expect(labelPatch(nodeWith({ old: '1', theirs: '1', kept: '1' }, 'kept,old'), { kept: '1', role: '' })).toEqual({
      metadata: { labels: { old: null, role: '' }, annotations: { 'charmkit.io/labels': 'kept,role' } },
    });
  });

  test("are left alone when they have their labels, and keep a cloud provider's zone", () => {
    expect(
      labelPatch(nodeWith({ a: '1', [ZONE_LABEL]: 'westeurope-1' }, 'a'), { a: '1', [ZONE_LABEL]: '1' }),
    ).toBeUndefined();
    expect(labelPatch(nodeWith({ a: '1' }, 'a'), { a: '1', [ZONE_LABEL]: '1' }).metadata.labels).toEqual({
      [ZONE_LABEL]: '1',
    });
  });

  test('are named like hosts', () => {
    expect(['a', 'juju-1.example.org', '', 'a_b', '-a', '*.example', 'a..b'].filter(isNodeName)).toEqual([
      'a',
      'juju-1.example.org',
    ]);
  });
});

describe('etcd', () => {
  function etcdAnswering(...answers: [status: number, body: string][]) {
    const urls = answers.map((_, index) => `https://member-${index}`);
    const request = async ({ url }) => {
      const [status, body] = answers[urls.findIndex((each) => url.startsWith(each))];
      return { status, body, headers: {} };
    };
    return new Etcd({ request }, urls, {});
  }

  test('a new member names itself in the initial cluster', () => {
    const members = [
      { ID: '2', peerURLs: ['https://b:2380'], isLearner: true },
      { ID: '1', name: 'cp-0', peerURLs: ['https://a:2380'] },
    ];
    expect(initialCluster(members, { name: 'cp-1', url: 'https://b:2380' })).toBe(
      'cp-0=https://a:2380,cp-1=https://b:2380',
    );
  });

  test('a call passes over members that are down or only learners', async () => {
    const learner = '{"error":"etcdserver: rpc not supported for learner"}';
    const etcd = etcdAnswering([0, 'refused'], [503, learner], [200, '{"members":[{"ID":"18446744073709551615"}]}']);
    expect(await etcd.list()).toEqual({ value: [{ ID: '18446744073709551615' }] });
  });

  test("a refusal comes back in etcd's words", async () => {
    const etcd = etcdAnswering([503, '{"error":"etcdserver: unhealthy cluster"}'], [200, '{}']);
    expect(await etcd.addLearner('https://c:2380')).toEqual({ problem: 'etcdserver: unhealthy cluster' });
  });
});

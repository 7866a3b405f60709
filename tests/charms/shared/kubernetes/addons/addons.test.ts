import { afterAll, describe, expect, test } from '@jest/globals';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { stillSearched } from '../../../../../charms/shared/kubernetes/addons/dns-domains.js';
import { dnsImages } from '../../../../../charms/shared/kubernetes/addons/images.js';
import { MANIFEST } from '../../../../../charms/shared/kubernetes/addons/manifest.js';
import { unready } from '../../../../../charms/shared/kubernetes/addons/readiness.js';
import { withTitle } from '../../../../../charms/shared/kubernetes/addons/cluster.js';
import { template } from '../../../../../lib/plan/template.js';
import { clockOf } from '../../../../../charms/shared/kubernetes/addons/clock.js';
import { MemoryMachine } from '../../../../../lib/testing/index.js';

const apiWith = (objects) => ({ list: async ({ kind }) => ({ ok: true, value: objects[kind] ?? [] }) });

describe('a damaged template', () => {
  const folder = mkdtempSync(join(tmpdir(), 'charmkit-addons-'));
  afterAll(() => rmSync(folder, { recursive: true }));
  const service = { address: '10.0.0.10', workload: 'coredns', title: 'CoreDNS', metrics: true };
  const values = { ...service, images: dnsImages('r.test'), domains: ['a'], replicas: 2 };

  test.each([
    ['dns-service', '{{json address}}', 'dns_server', 'spec.clusterIP'],
    ['dns-service', '{{json workload}}', '{{json worklaod}}', '"worklaod" not defined'],
    ['core-dns', '170Mi', 'dns_memory_limit', 'resources.limits.memory'],
    ['core-dns', '{ name: coredns,', '{ name: Core_DNS,', 'metadata.name'],
  ])('%s with %s turned into %s blocks, naming the field', async (name, good, bad, field) => {
    const file = `${name}.yaml.hbs`;
    const text = readFileSync(
      new URL(`../../../../../charms/shared/kubernetes/addons/templates/${file}`, import.meta.url),
      'utf8',
    );
    const tryOut = (source) => {
      writeFileSync(join(folder, file), source);
      return withTitle('dns', async () => void template(pathToFileURL(`${folder}/`).href, file, MANIFEST)(values));
    };
    expect(await tryOut(text)).toBeUndefined();
    const { kind, message } = await tryOut(text.replace(good, bad));
    expect([kind, message]).toEqual(['blocked', expect.stringContaining(`dns: template ${file}: `)]);
    expect(message).toContain(field);
  });
});

describe('readiness', () => {
  const ready = (status) => ({ status: { conditions: [{ type: 'Ready', status }] } });
  function verdict(kind, status, objects = {}, machine = new MemoryMachine()) {
    const spec = { replicas: 2, selector: { matchLabels: {} } };
    const workload = {
      kind,
      metadata: { name: 'w', generation: 2 },
      spec,
      status: { observedGeneration: 2, ...status },
    };
    return unready({ api: apiWith(objects), clock: clockOf(machine) }, workload);
  }

  test('old pods and an old status do not count', async () => {
    const rolled = { replicas: 2, updatedReplicas: 2, availableReplicas: 2 };
    expect(await verdict('Deployment', rolled)).toBeUndefined();
    expect((await verdict('Deployment', { ...rolled, observedGeneration: 1 })).message).toContain('0 of 2');
    expect((await verdict('Deployment', { ...rolled, replicas: 4 })).message).toContain('0 of 2');
  });

  test('a DaemonSet need not wait for a Node that is down', async () => {
    const status = { desiredNumberScheduled: 2, updatedNumberScheduled: 2, numberAvailable: 1 };
    expect(await verdict('DaemonSet', status, { Node: [ready('True'), ready('Unknown')] })).toBeUndefined();
    expect((await verdict('DaemonSet', status, { Node: [ready('True'), ready('True')] })).kind).toBe('waiting');
  });

  test("a pod that finds no Node waits with the scheduler's reason, and blocks in the end", async () => {
    const conditions = [{ type: 'PodScheduled', status: 'False', message: 'Insufficient cpu' }];
    // The API server that dated the pod had its clock at 1970.
    const objects = {
      Pod: [{ metadata: { name: 'p', creationTimestamp: new Date(0).toISOString() }, status: { conditions } }],
    };
    const message = 'Deployment w has 0 of 2 new pods ready (pod p: Insufficient cpu)';
    const machine = new MemoryMachine();
    expect(await verdict('Deployment', {}, objects, machine)).toMatchObject({ kind: 'waiting', message });
    machine.clockOffsetMs = 3_600_000;
    expect(await verdict('Deployment', {}, objects, machine)).toMatchObject({ kind: 'waiting', message });
    await machine.sleep(301_000);
    expect(await verdict('Deployment', {}, objects, machine)).toMatchObject({ kind: 'blocked', message });
  });
});

test('a former domain stays while a pod from before its end uses cluster DNS', async () => {
  const former = [{ name: 'old.local', until: 5000 }];
  const withPod = (born, spec) =>
    stillSearched(
      apiWith({ Pod: [{ metadata: { creationTimestamp: new Date(born).toISOString() }, spec }] }),
      former,
      9000,
    );
  expect(await withPod(1000, { dnsPolicy: 'ClusterFirst' })).toEqual(former);
  expect(await withPod(6000, { dnsPolicy: 'ClusterFirst' })).toEqual([]);
  expect(await withPod(1000, { dnsPolicy: 'ClusterFirst', hostNetwork: true })).toEqual([]);
});

// For a running cluster with one control-plane unit and a worker, and with `reload-workloads` at its default.
import { describe, expect } from '@jest/globals';
import { BASELINE } from '../../charms/shared/kubernetes/reloader/baseline.js';
import { eventually, type TestController } from './support/controller.js';

const CONTROL_PLANE = 'kubernetes-control-plane';
const SERVICE = 'charmkit-reloader';
const KUBECTL = '/snap/bin/kubectl --kubeconfig /root/.kube/config --namespace reload';

function manifest(kind, name, envFrom, annotations = {}) {
  const container = {
    name,
    image: 'ghcr.io/canonical/cdk/busybox:1.35',
    command: ['sleep', '3600'],
    envFrom: [envFrom],
  };
  const template = {
    metadata: { labels: { name } },
    spec: { terminationGracePeriodSeconds: 1, containers: [container] },
  };
  const spec = { selector: { matchLabels: { name } }, template };
  return JSON.stringify({ apiVersion: 'apps/v1', kind, metadata: { name, annotations }, spec });
}

export function reloadWorkloadsCases(local: TestController): void {
  let machine;
  async function sh(script) {
    machine ??= Object.values(await local.units(CONTROL_PLANE))[0].machine;
    return local.execOnMachine(machine, `set -e; k() { ${KUBECTL} "$@"; }; ${script}`);
  }
  const get = async (what) => JSON.parse(await sh(`k get ${what} --output json`));
  const baselineOf = async (workload) => (await get(workload)).metadata.annotations?.[BASELINE];
  const addKey = (object, field, key) => `k patch ${object} --patch '{"${field}":{"${key}":"hunter2"}}'`;
  const revisionsOf = async (name) =>
    (await get(`controllerrevisions,replicasets --selector name=${name}`)).items.length;
  const keysIn = (pod) => sh(`k exec ${pod} -- env | grep -o '^KEY_.' | sort | xargs`);

  async function reloadsOf(name) {
    const { items } = await get(`events --field-selector involvedObject.name=${name},reason=Reloaded`);
    return items.map(({ message }) => message);
  }

  async function setMode(mode) {
    await local.juju('config', CONTROL_PLANE, `reload-workloads=${mode}`);
    await local.wait('3m');
  }

  async function expectBothPodsToAgree(name) {
    await sh(`k scale statefulset/${name} --replicas=2`);
    await eventually('an Event', async () => (await reloadsOf(name)).length > 0, 30_000);
    await sh(`k rollout status --timeout=60s statefulset/${name}`);
    expect([await keysIn(`${name}-0`), await keysIn(`${name}-1`)]).toEqual(['KEY_A KEY_B', 'KEY_A KEY_B']);
    expect(await revisionsOf(name)).toBe(2);
  }

  describe('reload-workloads', () => {
    local.test(
      'by default, an annotated StatefulSet follows its Secret, and no other workload is touched',
      async () => {
        const auto = { 'reloader.stakater.com/auto': 'true' };
        await sh(`k create namespace reload
        k create secret generic login --from-literal KEY_A=a
        k create configmap settings --from-literal KEY_A=a
        k create configmap pages --from-literal KEY_A=a
        echo '${manifest('StatefulSet', 'plain', { configMapRef: { name: 'settings' } })}
          ${manifest('StatefulSet', 'annotated', { secretRef: { name: 'login' } }, auto)}
          ${manifest('Deployment', 'web', { configMapRef: { name: 'pages' } }, auto)}' | k create --filename -
        k rollout status --timeout=60s statefulset`);
        expect(await keysIn('annotated-0')).toBe('KEY_A');

        await sh(addKey('secret/login', 'stringData', 'KEY_B'));

        await expectBothPodsToAgree('annotated');
        expect(await reloadsOf('annotated')).toEqual(['Secret login changed; rolling the pods']);
        expect(await baselineOf('statefulset/plain')).toBeUndefined();
        expect(await sh(`k get statefulsets,events --output json; journalctl --unit ${SERVICE}`)).not.toMatch(
          /hunter2|aHVudGVyMg/,
        );
      },
    );

    local.test('under all, so does an unannotated StatefulSet its ConfigMap; opting in rolls nothing', async () => {
      await setMode('All');
      await eventually('a baseline', () => baselineOf('statefulset/plain'), 30_000);
      expect([await revisionsOf('plain'), await keysIn('plain-0')]).toEqual([1, 'KEY_A']);

      await sh(addKey('configmap/settings', 'data', 'KEY_B'));

      await expectBothPodsToAgree('plain');
    });

    local.test('a ConfigMap that changes while nothing is watching rolls its workload once', async () => {
      const changes = ['KEY_B', 'KEY_C'].map((key) => addKey('configmap/pages', 'data', key));
      await sh(`systemctl stop ${SERVICE}; ${changes.join('; ')}; systemctl start ${SERVICE}`);

      await eventually('an Event', async () => (await reloadsOf('web')).length > 0, 30_000);
      await sh('k rollout status --timeout=60s deployment/web');
      expect(await Promise.all(['web', 'plain', 'annotated'].map(revisionsOf))).toEqual([2, 2, 2]);
    });

    local.test('kubectl rollout undo, which brings back an old baseline, is not undone', async () => {
      const { fingerprints } = JSON.parse(await baselineOf('deployment/web'));
      await sh(`systemctl stop ${SERVICE}; k rollout undo deployment/web`);
      const restored = await baselineOf('deployment/web');
      expect(JSON.parse(restored).fingerprints).not.toEqual(fingerprints);

      await sh(`systemctl start ${SERVICE}`);

      await eventually('a new baseline', async () => (await baselineOf('deployment/web')) !== restored, 30_000);
      expect((await get('deployment/web')).spec.template.metadata.annotations).toBeUndefined();
    });

    local.test('off takes away the service and its rights, and switching on again rolls nothing', async () => {
      const may = (request) => sh(`k auth can-i ${request} --as system:${SERVICE} || true`);
      expect(await Promise.all(['watch secrets', 'update secrets', 'delete pods'].map(may))).toEqual([
        'yes',
        'no',
        'no',
      ]);
      const baseline = await baselineOf('statefulset/annotated');

      await setMode('off');
      expect([await sh(`systemctl is-active ${SERVICE} || true`), await may('watch secrets')]).toEqual([
        'inactive',
        'no',
      ]);
      await sh(addKey('secret/login', 'stringData', 'KEY_C'));
      await setMode('annotated');

      await eventually('a new baseline', async () => (await baselineOf('statefulset/annotated')) !== baseline, 30_000);
      await eventually('the baseline of plain to go', async () => !(await baselineOf('statefulset/plain')), 30_000);
      expect(await reloadsOf('annotated')).toHaveLength(1);
      expect(await revisionsOf('annotated')).toBe(2);
      await sh('k delete namespace reload --wait=false');
    });
  });
}

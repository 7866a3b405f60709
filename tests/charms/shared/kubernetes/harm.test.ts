import { expect, test } from '@jest/globals';
import { baselineOf, harmOf } from '../../../../charms/shared/kubernetes/harm/judge.js';

const NOW = Date.UTC(2030, 0, 2);
const ago = (seconds: number) => new Date(NOW - seconds * 1000).toISOString();
const KUBELET_STARTED = NOW - 3_600_000;

const pod = ({ ready = true, since = 86_400, metadata = {}, spec = {}, status = {} } = {}) => ({
  metadata: { name: 'web', namespace: 'shop', uid: 'web', ...metadata },
  spec,
  status: {
    phase: 'Running',
    conditions: [{ type: 'Ready', status: ready ? 'True' : 'False', lastTransitionTime: ago(since) }],
    ...status,
  },
});
const failed = (reason?: string, message = 'why') =>
  pod({ ready: false, since: 10, status: { phase: 'Failed', reason, message } });
const crashed = (seconds: number, restartCount = 1) =>
  pod({ status: { containerStatuses: [{ restartCount, lastState: { terminated: { finishedAt: ago(seconds) } } }] } });
const UNREADY = pod({ ready: false });

/** `siblings` says which of the pod's siblings on other Nodes are ready. */
function sight({ pods = [pod()], pressure = '', taint = '', siblings = [], kubeletStartedAt = KUBELET_STARTED } = {}) {
  const others = siblings.map((ready, index) => ({
    targetRef: { uid: `${index}` },
    nodeName: 'b',
    conditions: { ready },
  }));
  const node = {
    metadata: { name: 'a' },
    spec: { taints: taint ? [{ key: taint, effect: 'NoSchedule' }] : [] },
    status: { conditions: [{ type: pressure || 'DiskPressure', status: pressure ? 'True' : 'False' }] },
  };
  return { node, pods, kubeletStartedAt, services: [[{ targetRef: { uid: 'web' }, nodeName: 'a' }, ...others]] };
}

function verdict(before: object, after: object) {
  const stop = harmOf(baselineOf(sight(before), NOW), sight(after));
  return stop && `${stop.kind}: ${stop.message}`;
}

const NOT_READY = 'waiting: pod shop/web is no longer ready';
const MEMORY = 'node.kubernetes.io/memory-pressure';

test.each([
  ['a new pressure', {}, { pressure: 'MemoryPressure' }, 'blocked: Node a has come under MemoryPressure'],
  [
    'another pressure',
    { pressure: 'DiskPressure' },
    { pressure: 'PIDPressure' },
    'blocked: Node a has come under PIDPressure',
  ],
  ['a new taint', {}, { taint: MEMORY }, `waiting: Node a has the taint ${MEMORY}`],
  ['an eviction', {}, { pods: [failed('Evicted')] }, 'blocked: the kubelet has evicted pod shop/web: why'],
  [
    'a rejection',
    {},
    { pods: [failed('OutOfpods')] },
    'blocked: the kubelet has rejected (OutOfpods) pod shop/web: why',
  ],
  [
    'the eviction of a flapping pod',
    { pods: [crashed(60)] },
    { pods: [failed('Evicted')] },
    'blocked: the kubelet has evicted pod shop/web: why',
  ],
  ['an unready pod', {}, { pods: [UNREADY] }, NOT_READY],
  ['one that crashed long ago', { pods: [crashed(1800)] }, { pods: [UNREADY] }, NOT_READY],
  ['one whose siblings are mostly well', {}, { pods: [UNREADY], siblings: [true, true, false] }, NOT_READY],
  ['one whose sibling was failing before', { siblings: [false] }, { pods: [UNREADY], siblings: [false] }, NOT_READY],
])('%s is harm', (_, before, after, expected) => expect(verdict(before, after)).toBe(expected));

test.each([
  ['no change', {}, {}],
  [
    'an old pressure, with its taint and evictions',
    { pressure: 'MemoryPressure' },
    { pressure: 'MemoryPressure', taint: MEMORY, pods: [failed('Evicted')] },
  ],
  ['an old taint', { taint: 'node.kubernetes.io/not-ready' }, { taint: 'node.kubernetes.io/not-ready' }],
  ['a cordon', {}, { taint: 'node.kubernetes.io/unschedulable' }],
  ['a taint that somebody asked for', {}, { taint: 'dedicated' }],
  ['a pod that was unready', { pods: [UNREADY] }, { pods: [UNREADY] }],
  ['a pod that was evicted earlier', { pods: [failed('Evicted')] }, { pods: [failed('Evicted')] }],
  ['an eviction by an earlier kubelet', {}, { pods: [failed('Evicted')], kubeletStartedAt: NOW }],
  ['a pod that is gone', {}, { pods: [] }],
  ['a pod that is being deleted', {}, { pods: [pod({ ready: false, metadata: { deletionTimestamp: ago(0) } })] }],
  ['a new pod that is starting', {}, { pods: [pod({ ready: false, metadata: { uid: 'new' } })] }],
  ['a finished Job', {}, { pods: [pod({ ready: false, status: { phase: 'Succeeded' } })] }],
  ['a finishing Job', {}, { pods: [pod({ ready: false, spec: { restartPolicy: 'Never' } })] }],
  ['a failed Job', {}, { pods: [failed()] }],
  ['a Job out of time', {}, { pods: [failed('DeadlineExceeded')] }],
  [
    'a pod over its own limit',
    {},
    { pods: [failed('Evicted', 'Container web exceeded its local ephemeral storage limit "1Gi". ')] },
  ],
  ['a pod that had just crashed', { pods: [crashed(60)] }, { pods: [UNREADY] }],
  ['a pod whose probe had just failed', { pods: [pod({ since: 30 })] }, { pods: [UNREADY] }],
  ['a pod whose siblings fail too', { siblings: [true, true] }, { pods: [UNREADY], siblings: [true, false] }],
])('%s is no harm', (_, before, after) => expect(verdict(before, after)).toBeUndefined());

test('what a turn that was rolled back did to a pod does not excuse the retry', () => {
  const afterRollback = (recovered: object) =>
    harmOf(baselineOf(sight({ pods: [recovered], kubeletStartedAt: NOW - 40_000 }), NOW), sight({ pods: [UNREADY] }))
      ?.kind;
  expect([crashed(60), pod({ since: 30 }), crashed(60, 9)].map(afterRollback)).toEqual([
    'waiting',
    'waiting',
    undefined,
  ]);
});

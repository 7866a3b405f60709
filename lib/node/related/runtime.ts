import { refuse, type Relations, type Stop } from '../../index.js';
import { CONTAINERD_SERVICE, CONTAINERD_SOCKET } from '../../kubernetes/components/containerd.js';
import { containerd, sandboxImage } from '../../kubernetes/components/containerd.js';
import type { Part } from '../parts.js';
import type { NodeFacts } from '../settings.js';
import type { Provider, Related } from './declaration.js';
import { notRelated, notUsed, unusable } from './messages.js';

const SUBJECT = 'the container runtime';
const ENDPOINT = 'container-runtime';

export interface RuntimeFacts {
  relations: Relations<Related>[typeof ENDPOINT];
  socket?: string;
  nvidia: boolean;
  problem?: string;
}

export function observeRuntime(relations: RuntimeFacts['relations'], lastSocket: string | undefined): RuntimeFacts {
  const bag = relations[0]?.units[0];
  return {
    relations,
    socket: bag?.data.socket ?? lastSocket,
    nvidia: bag?.data.nvidia_enabled ?? false,
    problem: bag?.problems[0],
  };
}

export function runtimeOf(chosen: Provider | 'auto', facts: NodeFacts, previous?: Provider): Provider | Stop {
  const current = facts.related.inherited ? 'related' : previous;
  if (chosen === 'auto') return current ?? 'built-in';
  if (current === undefined || chosen === current || !facts.host.hasKubelet) return chosen;
  return refuse({
    option: 'runtime-provider',
    value: chosen,
    rule: `this Node's pods run in the ${current} runtime, and both would manage the same service`,
    remedy: 'set it back to auto, and deploy a new application for the other runtime',
  });
}

/** What the kubelet needs of its runtime. Undefined until a related one has spoken. */
export function runtimeFor(
  { runtime, imageRegistry }: { runtime: Provider; imageRegistry: string },
  { host, related }: NodeFacts,
): { part: Part<Related>; socket: string; after: string[] } | undefined {
  if (runtime === 'built-in') {
    const part = containerd(imageRegistry, host.inContainer);
    return { part, socket: CONTAINERD_SOCKET, after: [CONTAINERD_SERVICE] };
  }
  const { socket } = related.runtime;
  if (socket === undefined) return undefined;
  const note = { name: 'note-runtime', inputs: socket };
  return {
    part: { steps: [{ ...note, run: async ({ setState }) => setState({ runtimeSocket: socket }) }] },
    socket,
    after: [],
  };
}

export function runtimePart(
  application: string,
  runtime: Provider,
  { relations, problem }: RuntimeFacts,
  imageRegistry: string | undefined,
): Part<Related> {
  const [relation] = relations;
  if (runtime === 'built-in') {
    const blocked = relation ? [notUsed(SUBJECT, application, ENDPOINT, relation.application)] : [];
    return { packages: ['containerd'], blocked };
  }
  if (!relation) return { blocked: [notRelated(SUBJECT, application, ENDPOINT, 'containerd')] };
  return {
    publish: imageRegistry ? [relation.publish({ unit: { sandbox_image: sandboxImage(imageRegistry) } })] : [],
    blocked: problem ? [unusable(relation.application, problem)] : [],
  };
}

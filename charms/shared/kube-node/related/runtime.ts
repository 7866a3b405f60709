import { refuse, type Relations, type Stop } from 'charmkit';
import { sandboxImage } from '../../kubernetes/components/containerd.js';
import type { Host } from '../host.js';
import type { Part } from '../parts.js';
import type { Provider, Related } from './declaration.js';
import { notRelated, notUsed, unusable } from './messages.js';

const SUBJECT = 'the container runtime';
const ENDPOINT = 'container-runtime';

export interface RuntimeFacts {
  relations: Relations<Related>[typeof ENDPOINT];
  /** A runtime is related, though this unit's hooks may not have been told yet. */
  isExpected: boolean;
  socket?: string;
  nvidia: boolean;
  problem?: string;
}

export function observeRuntime(
  given: RuntimeFacts['relations'],
  lastSocket: string | undefined,
  expected: readonly string[],
): RuntimeFacts {
  // A charm such as kata is on this endpoint too, and names no socket.
  const namesSocket = ({ units }: RuntimeFacts['relations'][number]): number => (units[0]?.raw.socket ? 1 : 0);
  const relations = given.toSorted((a, b) => namesSocket(b) - namesSocket(a));
  const bag = relations[0]?.units[0];
  return {
    relations,
    isExpected: relations.length > 0 || expected.includes(ENDPOINT),
    socket: bag?.data.socket ?? lastSocket,
    nvidia: bag?.data.nvidia_enabled ?? false,
    problem: bag?.problems[0],
  };
}

export function runtimeOf(
  chosen: Provider | 'auto',
  facts: { host: Host; related: { inherited: boolean; runtime: RuntimeFacts } },
  previous?: Provider,
): Provider | Stop {
  const { inherited, runtime } = facts.related;
  const current = inherited ? 'related' : previous;
  const canChoose = current === undefined || !facts.host.hasKubelet;
  if (chosen === 'auto' && canChoose) return inherited || runtime.isExpected ? 'related' : 'built-in';
  if (chosen === 'auto') return current ?? 'built-in';
  if (canChoose || chosen === current) return chosen;
  return refuse({
    option: 'runtime-provider',
    value: chosen,
    rule: `this Node's pods run in the ${current} runtime, and both would manage the same service`,
    remedy: 'set it back to auto, and deploy a new application for the other runtime',
  });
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
  const unit = imageRegistry ? { sandbox_image: sandboxImage(imageRegistry) } : undefined;
  return {
    publish: unit ? relations.map((each) => each.publish({ unit })) : [],
    blocked: problem ? [unusable(relation.application, problem)] : [],
  };
}

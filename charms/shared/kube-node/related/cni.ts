import { hash } from 'node:crypto';
import type { Relations } from 'charmkit';
import { kubeconfig, type Access } from '../../kubernetes/kubeconfig.js';
import { normalRange } from '../../kubernetes/service-range/ranges.js';
import type { Part } from '../parts.js';
import type { Related } from './declaration.js';
import { unusable } from './messages.js';

export interface CniFacts {
  relations: Relations<Related>['cni'];
  /** The rest is from the first plugin by name. */
  application?: string;
  ranges?: string[];
  configFile?: string;
  problem?: string;
}

export function observeCni(relations: CniFacts['relations']): CniFacts {
  const [first] = relations.toSorted((a, b) => (a.application < b.application ? -1 : 1));
  const { cidr, 'cni-conf-file': configFile } = first?.units[0]?.data ?? {};
  const facts = { relations, application: first?.application, configFile };
  if (cidr === undefined) return facts;
  const given = cidr.split(',', 3);
  const ranges = given.flatMap((text) => normalRange(text.trim()) ?? []);
  const families = new Set(ranges.map((range) => range.includes(':')));
  if (families.size === given.length) return { ...facts, ranges };
  return { ...facts, problem: `cidr ${JSON.stringify(cidr.slice(0, 100))} is not one range, or one of each family` };
}

export function podRangesOf({ relations, ranges }: CniFacts, previous: string | undefined): string | undefined {
  return ranges?.join(',') ?? (relations.length > 0 ? previous : undefined);
}

export interface CniOffer {
  /** What /root/.kube/config holds. */
  access: Access;
  imageRegistry: string;
  serviceRanges?: readonly string[];
  /** What must be ready before that kubeconfig works. */
  after: readonly string[];
}

export function cniPart({ relations, application = '', problem }: CniFacts, offer: CniOffer): Part<Related> {
  if (relations.length === 0) return {};
  const unit = {
    'kubeconfig-hash': hash('sha256', kubeconfig(offer.access)),
    'image-registry': offer.imageRegistry,
    'service-cidr': offer.serviceRanges?.join(','),
  };
  return {
    publish: relations.map((relation) => relation.publish({ unit }, { after: offer.after })),
    blocked: problem ? [unusable(application, problem)] : [],
  };
}

import type { Context, Relations } from 'charmkit';
import { observeCni, type CniFacts } from './cni.js';
import type { Related } from './declaration.js';
import { observeRuntime, type RuntimeFacts } from './runtime.js';

export interface RelatedFacts {
  /** A Python charm set this machine up, and so its CA, etcd and runtime are related ones. */
  inherited: boolean;
  /** The endpoints that have a relation in Juju, whatever hooks this unit has seen. Only a founding unit asks. */
  expected: readonly string[];
  certificates?: Relations<Related>['certificates'][number];
  runtime: RuntimeFacts;
  cni: CniFacts;
}

export function observeRelated(
  context: Context<Related>,
  inherited = false,
  expected: readonly string[] = [],
): RelatedFacts {
  const { relations, state } = context;
  return {
    inherited,
    expected,
    certificates: relations.certificates[0],
    runtime: observeRuntime(relations['container-runtime'], state.runtimeSocket, expected),
    cni: observeCni(relations.cni),
  };
}

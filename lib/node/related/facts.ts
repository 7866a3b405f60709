import type { Context, Relations } from '../../index.js';
import { observeCni, type CniFacts } from './cni.js';
import type { Related } from './declaration.js';
import { observeRuntime, type RuntimeFacts } from './runtime.js';

export interface RelatedFacts {
  /** A Python charm set this machine up, and so its CA, etcd and runtime are related ones. */
  inherited: boolean;
  /** False when the unit is known to have none of these relations, which spares a hook tool for each. */
  possible: boolean;
  certificates?: Relations<Related>['certificates'][number];
  runtime: RuntimeFacts;
  cni: CniFacts;
}

export function observeRelated(context: Context<Related>, inherited = false): RelatedFacts {
  const { relations, state } = context;
  const possible = inherited || context.thorough || state.hasRelated === true;
  return {
    inherited,
    possible,
    certificates: possible ? relations.certificates[0] : undefined,
    runtime: observeRuntime(possible ? relations['container-runtime'] : [], state.runtimeSocket),
    cni: observeCni(possible ? relations.cni : []),
  };
}

import { clientsOf, hasApplied } from '../rollout/clients.js';
import type { Stop } from '../plan/outcome.js';
import { attachedOf } from './attached.js';
import { optionsOf } from './built-ins.js';
import type { Context, Declaration, EffectContext, View } from './definition.js';
import type { Relation } from './interface.js';
import { lazy } from './lazy.js';
import { readConfig } from './options.js';
import { typedRelation } from './relation.js';
import type { Session } from './session.js';
import { checkState } from './state-schema.js';
import type { Values } from './stored.js';

/** What charm code is handed. */
export interface Contexts {
  view: View<Declaration>;
  effects: Omit<EffectContext<Declaration>, keyof View<Declaration>>;
  /** The two together. */
  context: EffectContext<Declaration>;
  /** An option that fails its own declaration. */
  refusal?: Stop;
}

function relationsOf(session: Session): Record<string, Relation[]> {
  const { charm, hook, redactor } = session;
  const roles = [
    [charm.provides, 'provider', 'requirer'],
    [charm.requires, 'requirer', 'provider'],
    [charm.peers, 'provider', 'provider'],
  ] as const;
  const relations = {};
  for (const [endpoints, ours, theirs] of roles) {
    for (const [name, endpoint] of Object.entries(endpoints ?? {})) {
      const sides = { ours: endpoint.interface[ours], theirs: endpoint.interface[theirs] };
      const get = lazy(() => session.bags(name).map((bags) => typedRelation(bags, hook.unit, sides, redactor)));
      Object.defineProperty(relations, name, { get, enumerable: true });
    }
  }
  return relations;
}

function viewOf(session: Session, preview: boolean): View<Declaration> {
  const { env } = session.juju;
  return {
    unit: {
      name: session.hook.unit,
      application: session.hook.application,
      zone: env.JUJU_AVAILABILITY_ZONE ?? '',
      get leader() {
        return session.isLeader();
      },
    },
    model: { name: env.JUJU_MODEL_NAME ?? '', uuid: env.JUJU_MODEL_UUID ?? '' },
    relations: relationsOf(session),
    get state() {
      return session.store.charmValues;
    },
    get appState() {
      return session.appState();
    },
    preview,
    secretUri: (label) => session.secrets.uri(label),
    unitsBehind({ id }, expects) {
      const bags = session.bagsById(id);
      return bags ? clientsOf(bags, expects).filter((client) => client.speaks && !hasApplied(client)).length : 0;
    },
  };
}

/** Adds to a view. A spread would call its getters: that costs a hook tool for `appState`, and freezes `state`. */
export function viewWith<More extends object>(view: View<Declaration>, more: More): View<Declaration> & More {
  const { unit, model, relations, preview, secretUri, unitsBehind } = view;
  return {
    get state() {
      return view.state;
    },
    get appState() {
      return view.appState;
    },
    unit,
    model,
    relations,
    preview,
    secretUri,
    unitsBehind,
    ...more,
  };
}

/** `overrides` are the options of a preview. */
export function contextsOf(session: Session, overrides?: Values): Contexts {
  const { charm, hook, redactor, store } = session;
  const { env } = session.juju;
  const options = optionsOf(charm);
  const given = { ...session.rawConfig(), ...overrides };
  for (const [name, { sensitive }] of Object.entries(options)) if (sensitive) redactor.conceal(given[name]);
  const { values: config, refusal } = readConfig(options, given, hook.application);

  const view = viewOf(session, overrides !== undefined);
  const reading: Omit<Context<Declaration>, keyof View<Declaration> | 'machine'> = {
    config,
    secrets: session.secrets,
    proxy: {
      http: env.JUJU_CHARM_HTTP_PROXY || env.http_proxy || '',
      https: env.JUJU_CHARM_HTTPS_PROXY || env.https_proxy || '',
      noProxy: env.JUJU_CHARM_NO_PROXY || env.no_proxy || '',
    },
    ...attachedOf(session),
    thorough: hook.thorough,
    binding: session.network,
    cloud: session.cloud,
    goalState: session.goalState,
    log: (message, level) => session.log(message, level),
    conceal: (value) => redactor.conceal(value),
  };
  const effects: Contexts['effects'] = {
    ...reading,
    machine: session.machine,
    secondsLeft: () => session.workload.secondsLeft(),
    setState(values: Values) {
      checkState('state', charm.state, values);
      store.charmValues = JSON.parse(JSON.stringify({ ...store.charmValues, ...values })) as Values;
      // No pass follows an action, and unit state wakes nobody.
      if (hook.isAction) session.wake(1);
    },
    pendingAppState: () => session.pendingAppState(),
    setAppState: (values: Values) => session.setAppState(values),
  };
  return { view, effects, context: viewWith(view, effects), refusal };
}

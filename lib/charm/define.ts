import type { Shape } from '../plan/schema.js';
import type { ResourceDeclaration, StorageDeclaration } from './attachments.js';
import { checkDeclaration } from './check-declaration.js';
import type { Actions, Behaviour, Charm, Declaration, DefaultSettings, Endpoints, Options } from './definition.js';
import { paramsValidator } from './params.js';
import { stateValidator } from './state-schema.js';

type None = Record<never, never>;

interface Parts<C, P, R, E, A, S, T, G, U> {
  config?: C;
  provides?: P;
  requires?: R;
  peers?: E;
  actions?: A;
  state?: S;
  appState?: T;
  storage?: G;
  resources?: U;
}

/**
 * Declares a charm. Its metadata and its types both come from this one object.
 *
 * The charm does not react to events. Every hook calls `observe`, `settings` and `plan`, in that order, and the
 * framework brings the unit to that plan. A change that restarts a service goes to the units in turns, and is rolled
 * back where it fails.
 *
 * Write the three functions in that order too, because TypeScript infers `facts` and `settings` from the top down.
 * It throws for an unknown key, or for a name that refers to nothing.
 *
 * @example
 * export default defineCharm({
 *   name: 'site',
 *   summary: 'A web site',
 *   description: 'Serves one page.',
 *   config: { port: option.int({ description: 'The port to listen on.', default: 80 }) },
 *   plan: ({ settings }) => ({
 *     files: [{ path: '/etc/site.conf', content: `listen ${settings.port}\n` }],
 *     services: [{ name: 'site', files: ['/etc/site.conf'] }],
 *   }),
 * });
 */
export function defineCharm<
  C extends Options = None,
  P extends Endpoints = None,
  R extends Endpoints = None,
  E extends Endpoints = None,
  A extends Actions = None,
  S extends Shape = None,
  T extends Shape = None,
  Facts = undefined,
  Settings = DefaultSettings<C>,
  G extends Record<string, StorageDeclaration> = None,
  U extends Record<string, ResourceDeclaration> = None,
>(
  charm: Omit<Declaration, keyof Parts<C, P, R, E, A, S, T, G, U>> &
    Parts<C, P, R, E, A, S, T, G, U> &
    Behaviour<NoInfer<Parts<C, P, R, E, A, S, T, G, U>>, Facts, Settings>,
): Charm {
  const erased = charm as unknown as Charm;
  checkDeclaration(erased);
  Object.values(erased.actions ?? {}).forEach(paramsValidator);
  for (const shape of [erased.state, erased.appState]) Object.values(shape ?? {}).forEach(stateValidator);
  return erased;
}

// What the units of other applications will restart, if this one publishes new settings.
import { digest } from '../plan/digest.js';
import type { AnyPlan } from '../plan/plan.js';
import { clientsOf, expectsOf, speaksProtocol } from './clients.js';
import type { Bags, Participant } from './participant.js';
import { budgetOf } from './protocol.js';

interface Forecast {
  application: string;
  restarts: string;
  turns: string;
  follows: boolean;
}

export const describeTurns = (budget: string | undefined, units: number): string =>
  budget === undefined ? 'one unit at a time' : `one canary, then batches of ${budgetOf(budget, units)}`;

function forecastOf(bags: Bags): Forecast {
  const application = bags.application();
  if (!speaksProtocol(bags))
    return {
      application,
      restarts: 'not known, as it does not report',
      turns: 'at once, with no turns',
      follows: false,
    };
  const clients = clientsOf(bags, undefined);
  const said = clients.find(({ receipt }) => receipt?.onChange)?.receipt?.onChange;
  if (!said) return { application, restarts: 'not known, as it has not said', turns: 'in turns', follows: false };
  const turns = said.restarts.length > 0 ? describeTurns(said.budget, clients.length) : 'with no restart';
  return { application, restarts: said.restarts.join(', ') || 'none', turns, follows: said.follows ?? false };
}

/** Both lists have the applications in the order in which they go. They are empty if no client is sent anything new. */
export function forecastClients(
  self: Participant,
  current: AnyPlan,
  next: AnyPlan,
): { restarts: string[]; order: string[] } {
  const forecasts = self
    .related('watches')
    .filter((bags) => bags.units().size > 0 && digest(expectsOf(current, bags)) !== digest(expectsOf(next, bags)))
    .map(forecastOf)
    .sort((a, b) => Number(a.follows) - Number(b.follows));
  return {
    restarts: forecasts.map(({ application, restarts }) => `${application}: ${restarts}`),
    order: forecasts.map(({ application, turns, follows }) => `${follows ? 'then ' : ''}${application}: ${turns}`),
  };
}

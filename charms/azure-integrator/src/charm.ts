import { blocked, defineCharm, isStop } from 'charmkit';
import { responsesIn } from '../../shared/interfaces/loadbalancer-provider.js';
import { moveBalancers } from './balancers/operator.js';
import { readOffer } from './credentials.js';
import { declaration } from './declaration.js';
import { observe } from './observe.js';
import { awaitingAdoption, plan, type Settings } from './plan.js';
import { logIn } from './steps.js';

export default defineCharm({
  ...declaration,
  observe,
  settings: ({ facts }) =>
    facts.refusal ??
    ({
      network: facts.network?.names,
      credential: facts.login?.stamp,
      clientLogin: facts.clientLogin?.method,
    } as Settings),
  plan,
  rollout: { peer: 'peers', watches: 'clients' },
  on: {
    // A plan cannot read its own application's bag, and so could not tell what the Python charm had answered.
    'upgrade-charm'({ unit, relations, tools, setState }) {
      if (!unit.leader) return;
      const found = relations['lb-consumers'].map(
        ({ id }) => [id, responsesIn(tools.appBag(id, unit.application))] as const,
      );
      setState({ foundResponses: Object.fromEntries(found) });
    },
  },
  run: {
    'move-load-balancers': moveBalancers,
    async 'refresh-credentials'(context) {
      const offer = readOffer(context);
      if (isStop(offer)) return offer;
      return (
        (await logIn(context, context.facts, offer)) ?? {
          source: offer.source,
          changed: offer.stamp !== context.facts.login?.stamp,
        }
      );
    },
    adopt(context, { 'dry-run': dryRun }) {
      const { unit, facts, relations } = context;
      const differences = awaitingAdoption(facts, relations.clients).join('\n');
      if (dryRun || differences === '') return { differences: differences || 'none', adopted: false };
      if (!unit.leader) return blocked(`only the leader can adopt; run: juju run ${unit.application}/leader adopt`);
      context.setAppState({ adopted: true });
      return { differences, adopted: true };
    },
  },
});

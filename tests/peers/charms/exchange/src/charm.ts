// Trades a note and a secret with each related application.
import { defineCharm, defineInterface, field, option } from '../../../../../lib/index.js';

const side = { unit: { note: field.text() }, app: { secret: field.text() } };
const exchange = defineInterface({ name: 'exchange', provider: side, requirer: side });

export default defineCharm({
  name: 'exchange',
  summary: 'A peer of the Python charms',
  description: 'Trades a note and a secret.',
  config: { note: option.string({ description: 'What to say.', default: 'hello' }) },
  provides: { exchange: { interface: exchange } },
  actions: { heard: { description: 'Shows what came.', revealsSecrets: true } },
  plan: ({ settings: { note }, relations, secretUri }) => ({
    secrets: [
      {
        label: 'word',
        content: { word: `secret ${note}` },
        grants: relations.exchange.map(({ id }) => ({ relation: id })),
      },
    ],
    publish: relations.exchange.map((relation) =>
      relation.publish({ unit: { note }, app: { secret: secretUri('word') } }),
    ),
  }),
  run: {
    heard: ({ relations, secrets }) =>
      Object.fromEntries(
        relations.exchange.map(({ application, units, app }) => [
          application,
          { note: units[0]?.data.note, word: secrets.latest(app.data.secret)?.word },
        ]),
      ),
  },
});

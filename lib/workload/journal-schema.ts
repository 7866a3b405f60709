// Tells a journal from a damaged one. It checks what the code would trip over, and lets later releases add keys.
import { schema, validator } from '../plan/schema.js';
import { openObject } from '../plan/versioned.js';

const { array, boolean, number, optional, record, string, unknown } = schema;
const strings = array(string());

export const settingsSchema = openObject({ id: string(), version: number(), value: optional(unknown()) });
const changes = record(schema.nullable(openObject({ value: string() })));
const failure = optional(openObject({ of: string(), reason: string() }));

const turn = openObject({
  token: string(),
  settings: optional(settingsSchema),
  phase: schema.oneOf(['prepare', 'write', 'restart', 'finish']),
  writes: changes,
  backup: changes,
  stop: strings,
  restart: array(openObject({ name: string(), inputs: strings })),
  restarted: number(),
  stepsDone: strings,
});

export const validateJournal = validator(
  openObject({
    applied: optional(settingsSchema),
    installed: boolean(),
    packages: strings,
    resources: record(openObject({ digest: string() })),
    services: record(openObject({ inputs: strings, digest: string(), established: boolean() })),
    withoutStorage: optional(strings),
    steps: record(openObject({ at: number(), commit: number() })),
    checks: array(openObject({ content: string() })),
    turn: optional(turn),
    failures: openObject({ change: failure, repair: failure }),
    restartsSeen: record(record(number())),
  }),
);

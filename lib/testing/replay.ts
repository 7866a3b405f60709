import { readFileSync } from 'node:fs';
import { dispatch } from '../charm/dispatch.js';
import type { RecordedCall, Recording } from '../charm/recording.js';
import type { Charm } from '../index.js';
import type { JujuBoundary, ToolResult } from '../juju/boundary.js';
import { MachineError, type ManagedMachine } from '../plan/machine.js';
import { schema, validator } from '../plan/schema.js';
import { openObject } from '../plan/versioned.js';

/** How a recorded hook ends with today's code. */
export type Replay =
  /** `error` is what the hook logged: the stack, with secrets concealed. */
  | { result: 'failed'; error: string }
  | { result: 'done' }
  /** The charm made a call that the recorded hook did not, as it does once it gets past the failure. */
  | { result: 'diverged'; call: string };

type Question = Pick<RecordedCall, 'to' | 'name' | 'args'>;

const READING_TOOL = /-(get|list|ids)$/;

const validate = validator(
  openObject({
    charm: schema.string(),
    env: schema.record(schema.string()),
    calls: schema.array(
      openObject({ to: schema.string(), name: schema.string(), args: schema.array(schema.unknown()) }),
    ),
  }),
);

function readRecording(path: string | URL, charm: Charm): Recording {
  const text = readFileSync(path, 'utf8').trim();
  const refusal = (reason: string): Error => new Error(`${String(path)} ${reason}`);
  let recording: Recording | undefined;
  try {
    recording = JSON.parse(text) as Recording;
  } catch {
    // The parser's message quotes the text, which holds secrets.
  }
  if (Number(recording?.version) > 1) throw refusal('was recorded by a newer charmkit; replay it with that one');
  if (!recording || validate(recording).length > 0)
    throw refusal('is not a whole recording; copy failed-hook.json again');
  if (recording.charm !== charm.name) throw refusal(`is a recording of ${recording.charm}, not of ${charm.name}`);
  return recording;
}

const keyOf = ({ to, name, args }: Question): string => JSON.stringify([to, name, args]);

/** What a call is about. The rest of its arguments may hold new random values, or the paths of an unpacked charm. */
function subjectOf({ to, name, args }: Question): string {
  if (to === 'juju') return READING_TOOL.test(name) ? keyOf({ to, name, args }) : name;
  if (name === 'snapOption') return keyOf({ to, name, args });
  const subject = name === 'request' ? (args[0] as { url: string }).url : args[name === 'copyFile' ? 1 : 0];
  return `${name} ${name === 'sleep' ? '' : JSON.stringify(subject)}`;
}

/** Gives each recorded call once: one with the same arguments if there is any, or else one about the same subject. */
function answererOf(calls: readonly RecordedCall[]): (question: Question) => RecordedCall | undefined {
  const unused = new Map<string, RecordedCall[]>();
  for (const call of calls) unused.set(subjectOf(call), [...(unused.get(subjectOf(call)) ?? []), call]);
  return (question) => {
    const candidates = unused.get(subjectOf(question)) ?? [];
    const same = candidates.findIndex((call) => keyOf(call) === keyOf(question));
    return candidates.splice(Math.max(same, 0), 1)[0];
  };
}

function outcomeOf({ value, error }: RecordedCall): unknown {
  if (!error) return value;
  throw error.name === 'MachineError'
    ? new MachineError(error.message)
    : Object.assign(new Error(error.message), error);
}

/**
 * Runs a hook that failed on a real unit again, from its `failed-hook.json`. Juju and the machine answer as they did
 * then, and nothing is changed anywhere.
 *
 * @example
 * const replay = await replayHook(charm, 'failed-hook.json');
 * if (replay.result === 'failed') console.log(replay.error);
 */
export async function replayHook(charm: Charm, path: string | URL): Promise<Replay> {
  const { env, calls } = readRecording(path, charm);
  const answer = answererOf(calls);
  let [error, unanswered]: (string | undefined)[] = [];

  function ask(question: Question): unknown {
    const call = unanswered === undefined ? answer(question) : undefined;
    if (call) return call.later ? Promise.resolve(call).then(outcomeOf) : outcomeOf(call);
    // Every later call throws too, so a charm that catches this gets no further.
    unanswered ??= question.name;
    throw new Error(`the recording has no answer to ${unanswered}`);
  }
  const juju: JujuBoundary = {
    env,
    withFile: (_content, use) => use('/dev/null'),
    call(name, args) {
      if (name !== 'juju-log') return ask({ to: 'juju', name, args }) as ToolResult;
      if (args[1] === 'ERROR') error = args.at(-1);
      return { exitCode: 0, stdout: '', stderr: '' };
    },
  };
  const machine = new Proxy({} as ManagedMachine, {
    get:
      (_target, name: string) =>
      (...args: unknown[]) =>
        ask({ to: 'machine', name, args }),
  });

  const exitCode = await dispatch(charm, juju, machine).catch((thrown: unknown) => {
    error = thrown instanceof Error ? thrown.stack : String(thrown);
    return 1;
  });
  if (unanswered !== undefined) return { result: 'diverged', call: unanswered };
  return exitCode === 0 ? { result: 'done' } : { result: 'failed', error: error ?? '' };
}

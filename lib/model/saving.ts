import { isRecord, type State } from './state.js';
import { ModelError } from './types.js';

const FORMAT = 1;

// Collections become tagged arrays. Every array is tagged, so that no user's data can pass for one.
function encode(_key: string, value: unknown): unknown {
  if (value instanceof Map) return ['map', ...[...value].flat()];
  if (value instanceof Set) return ['set', ...value];
  return Array.isArray(value) ? ['list', ...(value as unknown[])] : value;
}

function decode(_key: string, value: unknown): unknown {
  if (!Array.isArray(value)) return value;
  const [tag, ...items] = value as unknown[];
  if (tag === 'list') return items;
  if (tag === 'set') return new Set(items);
  const map = new Map<unknown, unknown>();
  for (let index = 0; index < items.length; index += 2) map.set(items[index], items[index + 1]);
  return map;
}

export function saveState(state: State): string {
  return JSON.stringify({ format: FORMAT, state }, encode);
}

export function loadState(text: string): State {
  let saved: unknown;
  try {
    saved = JSON.parse(text, decode);
  } catch {
    throw new ModelError('the saved model is damaged: it is not JSON');
  }
  if (isRecord(saved) && typeof saved.format === 'number' && saved.format > FORMAT) {
    throw new ModelError(
      `the saved model has format ${saved.format}, but this charmkit reads up to ${FORMAT}; use a newer charmkit`,
    );
  }
  if (!isRecord(saved) || saved.format !== FORMAT || !isRecord(saved.state)) {
    throw new ModelError('the saved model is damaged: its format number or its state is missing');
  }
  return saved.state as unknown as State;
}

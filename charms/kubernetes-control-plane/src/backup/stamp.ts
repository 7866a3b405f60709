// What a snapshot says of the cluster that it came from. It is a key in etcd, so that no copy of the file can lose it.
import { schema, validator, type Infer } from 'charmkit';
import { parseJson } from '../../../shared/kubernetes/api.js';
import type { Settings } from '../settings.js';
import type { Input } from '../types.js';

const stampSchema = schema.object(
  {
    cluster: schema.string(),
    date: schema.string(),
    minor: schema.integer(),
    /** During a change, both the old ranges and the new. */
    serviceRanges: schema.array(schema.string()),
    flannelRange: schema.optional(schema.string()),
  },
  { additionalProperties: true },
);
const validate = validator(stampSchema);

export type Stamp = Infer<typeof stampSchema>;

export function stampOf({ appState, facts }: Pick<Input, 'appState' | 'facts'>, settings: Settings): Stamp {
  const { ranges = settings.serviceNetwork.ranges, change } = appState.serviceRange ?? {};
  return {
    cluster: facts.clusterName,
    date: new Date(facts.now).toISOString().replace(/\.\d+/, ''),
    minor: settings.channel.minor,
    serviceRanges: [...new Set([...ranges, ...(change?.to ?? [])])],
    flannelRange: settings.flannelRange,
  };
}

export function readStamp(text: string | undefined): Stamp | undefined {
  const stamp = parseJson<Stamp>(text ?? '');
  return validate(stamp).length === 0 ? stamp : undefined;
}

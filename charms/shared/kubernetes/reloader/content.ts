import { hash } from 'node:crypto';
import type { ObjectMeta } from '../api.js';
import { IGNORE, isTrue, MATCH } from './annotations.js';
import { CONTROL, readControl, type Control } from './config.js';
import type { ContentKind } from './references.js';

export interface ContentObject {
  metadata: ObjectMeta;
  data?: Record<string, string>;
  binaryData?: Record<string, string>;
}

/** What is kept of a ConfigMap or Secret. These bare hashes never leave the process. */
export interface Content {
  resourceVersion: string;
  whole: string;
  byKey: ReadonlyMap<string, string>;
  ignored: boolean;
  matches: boolean;
  /** Of the control Secret alone. */
  control?: Control | string;
}

const sha256 = (text: string): string => hash('sha256', text, 'base64');

export function contentOf(kind: ContentKind, { metadata, data = {}, binaryData = {} }: ContentObject): Content {
  const hashes = Object.entries({ ...data, ...binaryData })
    .map(([key, value]): [string, string] => [key, sha256(value)])
    .sort(([a], [b]) => (a < b ? -1 : 1));
  const isControl = kind === CONTROL.kind && metadata.namespace === CONTROL.namespace && metadata.name === CONTROL.name;
  return {
    resourceVersion: metadata.resourceVersion ?? '',
    whole: sha256(JSON.stringify(hashes)),
    byKey: new Map(hashes),
    ignored: isTrue(metadata.annotations?.[IGNORE]),
    matches: isTrue(metadata.annotations?.[MATCH]),
    control: isControl ? readControl(data) : undefined,
  };
}

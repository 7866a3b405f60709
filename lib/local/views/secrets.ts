import { createHash } from 'node:crypto';
import type { SecretInfo } from '../../model/index.js';
import { unitTag } from '../debug-log.js';
import { CommandError } from '../errors.js';
import { table } from './table.js';
import { isoTime } from './time.js';

export interface SecretViewOptions {
  modelUuid: string;
  /** Relation keys by id. */
  relations: Record<number, string>;
  reveal?: boolean;
  revision?: number;
  revisions?: boolean;
}

export const ownerOf = (secret: SecretInfo): string => secret.owner ?? '<model>';

export function secretView(secret: SecretInfo, options: SecretViewOptions): Record<string, unknown> {
  const wanted = options.revision ?? secret.revision;
  const content = secret.revisions.find(({ revision }) => revision === wanted)?.content;
  if (!content) throw new CommandError(`secret revision "${secret.uri}/${wanted}" not found`);
  const access = secret.grants.map(({ to, relationId }) => ({
    target: to.includes('/') ? unitTag(to) : `application-${to}`,
    scope:
      relationId === undefined
        ? `model-${options.modelUuid}`
        : `relation-${options.relations[relationId]?.replaceAll(':', '.').replace(' ', '#')}`,
    role: 'view',
  }));
  const revisions = secret.revisions.map(({ revision, created }) => {
    return { revision, backend: 'internal', created: isoTime(created), updated: isoTime(created) };
  });
  return {
    revision: secret.revision,
    checksum: options.reveal ? createHash('sha256').update(JSON.stringify(content)).digest('hex') : undefined,
    expires: secret.expires === undefined ? undefined : isoTime(secret.expires),
    rotation: secret.rotate,
    owner: ownerOf(secret),
    description: secret.description || undefined,
    [secret.owner === undefined ? 'name' : 'label']: secret.label || undefined,
    created: isoTime(secret.created),
    updated: isoTime(secret.updated),
    content: options.reveal ? content : undefined,
    revisions: options.revisions ? revisions : undefined,
    access: access.length > 0 ? access : undefined,
  };
}

export function secretsTable(secrets: readonly SecretInfo[]): string {
  const rows = secrets.map((secret) => {
    const name = secret.owner === undefined ? secret.label : '-';
    return [
      secret.id,
      name,
      ownerOf(secret),
      secret.rotate ?? 'never',
      String(secret.revision),
      isoTime(secret.updated),
    ];
  });
  return table([['ID', 'Name', 'Owner', 'Rotation', 'Revision', 'Last updated'], ...rows]);
}

import type { Application } from './state.js';
import { ModelError, type CharmRevision } from './types.js';
import type { World } from './world.js';

/** The resources that an application has with this charm: those given, and the earlier ones that it still declares. */
export function resourcesWith(
  charm: Pick<CharmRevision, 'resources'>,
  given: Readonly<Record<string, string>> = {},
  earlier: ReadonlyMap<string, string> = new Map(),
): Map<string, string> {
  const unknown = Object.keys(given).find((name) => !charm.resources?.has(name));
  if (unknown !== undefined) throw new ModelError(`unrecognized resource "${unknown}"`);
  return new Map([...earlier, ...Object.entries(given)].filter(([name]) => charm.resources?.has(name)));
}

/**
 * Every unit then runs `upgrade-charm`, even if the file is the same.
 * https://github.com/juju/juju/blob/v3.6-rc1/state/resources.go
 */
export function attachResource(world: World, application: Application, name: string, resource: string): void {
  application.resources = resourcesWith(application.charm, { [name]: resource }, application.resources);
  application.attachments = (application.attachments ?? 0) + 1;
  world.wake(application.units);
}

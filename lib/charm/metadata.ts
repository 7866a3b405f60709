import { attachmentsMetadata } from './attachments.js';
import { actionsOf, optionsOf, peersOf } from './built-ins.js';
import type { Charm, Endpoints } from './definition.js';
import { jujuSchema } from './juju-schema.js';
import { paramsSchema } from './params.js';

type Yaml = Record<string, unknown>;

function mapValues<T>(record: Record<string, T>, convert: (value: T) => unknown): Yaml {
  return Object.fromEntries(Object.entries(record).map(([name, value]) => [name, convert(value)]));
}

function endpoints(declared: Endpoints = {}): Yaml | undefined {
  if (Object.keys(declared).length === 0) return undefined;
  return mapValues(declared, ({ interface: { name }, limit, optional, scope }) => ({
    interface: name,
    limit,
    optional,
    scope,
  }));
}

/** The content of `metadata.yaml`, `config.yaml` and `actions.yaml`. */
export function charmFiles(charm: Charm): { metadata: Yaml; config: Yaml; actions: Yaml } {
  const { name, summary, description, subordinate } = charm;
  const files = {
    metadata: {
      name,
      summary,
      description,
      subordinate,
      assumes: ['juju >= 3.3'],
      provides: endpoints(charm.provides),
      requires: endpoints(charm.requires),
      peers: endpoints(peersOf(charm)),
      ...charm.metadata,
      ...attachmentsMetadata(charm),
    },
    config: {
      options: mapValues(optionsOf(charm), (each) => ({
        type: each.type,
        description: each.description,
        default: each.default,
      })),
    },
    actions: mapValues(actionsOf(charm), (action) => {
      const { properties, required } = jujuSchema(paramsSchema(action).json) as {
        properties: Yaml;
        required: string[];
      };
      return {
        description: action.description,
        params: action.params && properties,
        required: required.length > 0 ? required : undefined,
        additionalProperties: false,
      };
    }),
  };
  // Drops the keys that are undefined.
  return JSON.parse(JSON.stringify(files)) as typeof files;
}

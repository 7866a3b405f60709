import { canonicalJson, isStop, refuse, schema, validator, type Stop } from 'charmkit';
import { readConfigMap, type ConfigMap } from './extra-config.js';

const OPTION = 'audit-policy';
const MAX_BYTES = 64 * 1024;
const HEADER = { apiVersion: 'audit.k8s.io/v1', kind: 'Policy' } as const;

/** At the level `Request`, these would put tokens and passwords in the log. */
const SENSITIVE = [
  { group: '', resources: ['secrets', 'configmaps', 'serviceaccounts/token'] },
  { group: 'authentication.k8s.io', resources: ['tokenreviews'] },
];
const DEFAULT_RULES = [
  { level: 'None', nonResourceURLs: ['/healthz*', '/livez*', '/readyz*'] },
  { level: 'None', userGroups: ['system:nodes'], verbs: ['get', 'list', 'watch'] },
  {
    level: 'None',
    users: ['system:apiserver', 'system:kube-controller-manager', 'system:kube-scheduler', 'system:kube-proxy'],
    verbs: ['get', 'list', 'watch'],
  },
  { level: 'None', resources: [{ group: 'coordination.k8s.io', resources: ['leases'] }], verbs: ['get', 'update'] },
  { level: 'Metadata', resources: SENSITIVE },
  { level: 'Request' },
];
const DEFAULT_POLICY = { ...HEADER, omitStages: ['RequestReceived'], rules: DEFAULT_RULES };

/** JSON, so that an idle hook loads no YAML parser; a rule a line, so that it can be read. */
export const DEFAULT_AUDIT_POLICY = JSON.stringify(DEFAULT_POLICY).replace(/\{"level"/g, '\n  $&');

const { array, object, oneOf, optional, string } = schema;
const words = optional(array(string()));
const omissions = {
  omitStages: optional(array(oneOf(['RequestReceived', 'ResponseStarted', 'ResponseComplete', 'Panic']))),
  omitManagedFields: optional(schema.boolean()),
};
const groupResources = object({
  group: optional(string({ pattern: '^(\\*|[a-z0-9.-]*)$' })),
  resources: words,
  resourceNames: words,
});
const rule = object({
  level: oneOf(['None', 'Metadata', 'Request', 'RequestResponse']),
  users: words,
  userGroups: words,
  verbs: words,
  resources: optional(array(groupResources)),
  namespaces: words,
  nonResourceURLs: optional(array(string({ pattern: '^(\\*|/[^*]*\\*?)$' }))),
  ...omissions,
});
// The API server passes over a key that it does not know, and a rule with `user` for `users` then matches everyone.
const problemsOf = validator(
  object({
    apiVersion: oneOf([HEADER.apiVersion]),
    kind: oneOf([HEADER.kind]),
    metadata: optional(schema.unknown()),
    rules: array(rule, { minItems: 1 }),
    ...omissions,
  }),
);

interface Rule {
  resources?: { resources?: string[]; resourceNames?: string[] }[];
  namespaces?: string[];
  nonResourceURLs?: string[];
}

function ruleProblem({ resources = [], namespaces = [], nonResourceURLs = [] }: Rule): string | undefined {
  if (nonResourceURLs.length > 0 && resources.length + namespaces.length > 0) {
    return 'has nonResourceURLs beside resources or namespaces';
  }
  const isIncomplete = resources.some((each) => each.resourceNames?.length && !each.resources?.length);
  return isIncomplete ? 'has resourceNames with no resources' : undefined;
}

/** To the API server, a key with nothing after it is an absent key. */
const withoutNulls = (map: ConfigMap): ConfigMap =>
  JSON.parse(canonicalJson(map), (_, value: unknown) => value ?? undefined) as ConfigMap;

/** An empty option turns auditing off. */
export function readAuditPolicy(text: string): { policy?: ConfigMap } | Stop {
  if (text === DEFAULT_AUDIT_POLICY) return { policy: DEFAULT_POLICY };
  const read = readConfigMap(OPTION, text, '{apiVersion: audit.k8s.io/v1, kind: Policy, rules: [{level: Metadata}]}');
  if (isStop(read)) return read;
  if (Object.keys(read.map).length === 0) return {};
  const policy = withoutNulls(read.map);
  const remedy = 'correct the policy, or reset the option';
  if (Buffer.byteLength(JSON.stringify(policy)) > MAX_BYTES) {
    return refuse({ option: OPTION, rule: `its values take more than ${MAX_BYTES / 1024} KiB`, remedy });
  }
  const [problem] = problemsOf(policy);
  if (problem) return refuse({ option: OPTION, rule: problem.replace(/^(?=must|has)/, 'it '), remedy });
  for (const [index, each] of (policy.rules as Rule[]).entries()) {
    const reason = ruleProblem(each);
    if (reason) return refuse({ option: OPTION, rule: `rules.${index} ${reason}`, remedy });
  }
  return { policy };
}

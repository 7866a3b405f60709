const NETWORK_NAME = {
  pattern: /^[a-z0-9]([\w.-]*\w)?$/i,
  characters: 'letters, digits, "_", "-" or ".", starts with a letter or digit, and does not end in "-" or "."',
};

const RULES = {
  'resource group': {
    min: 1,
    max: 90,
    pattern: /^[\p{L}\p{Nd}_().-]*[\p{L}\p{Nd}_()-]$/u,
    characters: 'letters, digits, "_", "-", "." or brackets, and does not end in "."',
  },
  'virtual network': { min: 2, max: 64, ...NETWORK_NAME },
  subnet: { min: 1, max: 80, ...NETWORK_NAME },
  'security group': { min: 1, max: 80, ...NETWORK_NAME },
};

/**
 * A name that matches this has valid characters for every kind, which saves a hook from compiling a Unicode pattern.
 */
const PLAIN = /^[a-z0-9]([\w-]*[a-z0-9])?$/i;

export type NameKind = keyof typeof RULES;

const COLLECTIONS: Record<NameKind, string> = {
  'resource group': 'resourceGroups',
  'virtual network': 'virtualNetworks',
  subnet: 'subnets',
  'security group': 'networkSecurityGroups',
};

/**
 * The rule that a name breaks, or undefined when Azure allows it.
 * https://github.com/MicrosoftDocs/azure-docs/blob/main/articles/azure-resource-manager/management/resource-name-rules.md
 */
export function nameProblem(kind: NameKind, name: string): string | undefined {
  const { min, max, pattern, characters } = RULES[kind];
  if (name.length >= min && name.length <= max && (PLAIN.test(name) || pattern.test(name))) return undefined;
  return `a ${kind} name has ${min} to ${max} ${characters}`;
}

/** The name of that kind within a full resource id, if the text is one. */
export function nameInId(kind: NameKind, text: string): string | undefined {
  const name = new RegExp(`/${COLLECTIONS[kind]}/([^/]+)`, 'i').exec(text)?.[1];
  return name !== undefined && nameProblem(kind, name) === undefined ? name : undefined;
}

/** Azure ignores case in names. */
export function sameName(a: string, b: string): boolean {
  return a.toLowerCase() === b.toLowerCase();
}

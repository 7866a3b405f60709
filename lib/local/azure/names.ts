// Azure's rules for the names of the resources that the stand-in makes.

const NETWORK_CHARACTERS =
  'letters, digits, "_", "-" or ".", starts with a letter or digit, and does not end in "-" or "."';
const NETWORK = { allowed: /^(?![_.-])[\w.-]+(?<![.-])$/, characters: NETWORK_CHARACTERS };

const RULES = {
  'resource group': {
    lengths: [1, 90],
    allowed: /^[\p{L}\p{Nd}_().-]+(?<!\.)$/u,
    characters: 'letters, digits, "_", "-", "." or brackets, and does not end in "."',
  },
  'virtual network': { lengths: [2, 64], ...NETWORK },
  subnet: { lengths: [1, 80], ...NETWORK },
  'security group': { lengths: [1, 80], ...NETWORK },
} as const;

export type NameKind = keyof typeof RULES;

/** Gives the rule that a name breaks, or undefined when Azure allows the name. */
export function nameProblem(kind: NameKind, name: string): string | undefined {
  const { lengths, allowed, characters } = RULES[kind];
  const isAllowed = name.length >= lengths[0] && name.length <= lengths[1] && allowed.test(name);
  return isAllowed ? undefined : `a ${kind} name has ${lengths.join(' to ')} ${characters}`;
}

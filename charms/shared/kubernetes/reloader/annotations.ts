// Stakater Reloader's annotations, so that manifests written for it work unchanged.
// https://github.com/stakater/Reloader/blob/655a2b3/README.md
import { namesIn, splitList, type Names } from './names.js';
import type { ContentKind } from './references.js';

const DOMAIN = 'reloader.stakater.com';
const AUTO = `${DOMAIN}/auto`;
const SEARCH = `${DOMAIN}/search`;
export const IGNORE = `${DOMAIN}/ignore`;
export const MATCH = `${DOMAIN}/match`;

type Annotations = Record<string, string | undefined>;

/** What a workload asks for, for one kind of object. */
export interface ReloadPolicy {
  /** Undefined leaves it to the mode. */
  auto?: boolean;
  search: boolean;
  named: Names;
  excluded: readonly string[];
  problems: string[];
}

export const isTrue = (value = ''): boolean => /^(true|t|1)$/i.test(value.trim());
const isFalse = (value: string): boolean => /^(false|f|0)$/i.test(value.trim());

/** Those on the pod template count only if the workload has none of its own, as in Reloader. */
export function policyOf(kind: ContentKind, own: Annotations = {}, template: Annotations = {}): ReloadPolicy {
  if (isTrue(own[IGNORE])) return { auto: false, search: false, named: namesIn(''), excluded: [], problems: [] };
  const word = kind.toLowerCase();
  const [kindAuto, reload] = [`${word}.${AUTO}`, `${word}.${DOMAIN}/reload`];
  const given = [AUTO, kindAuto, reload, SEARCH].some((name) => name in own) ? own : template;
  const switches = [AUTO, kindAuto].filter((name) => given[name]?.trim());
  const named = namesIn(given[reload] ?? '');
  const unreadable = [AUTO, kindAuto, SEARCH].flatMap((name) => {
    const value = given[name] ?? '';
    if (value.trim() === '' || isTrue(value) || isFalse(value)) return [];
    return `${name} is ${JSON.stringify(value.slice(0, 40))}, which counts as "false"; set it to "true" or "false"`;
  });
  return {
    auto: switches.length > 0 ? switches.some((name) => isTrue(given[name])) : undefined,
    search: isTrue(given[SEARCH]),
    named,
    excluded: splitList(own[`${word}s.exclude.${DOMAIN}/reload`]?.toLowerCase()),
    problems: [...unreadable, ...named.problems.slice(0, 3).map((problem) => `${reload}: ${problem}`)],
  };
}

// Two ESLint rules: imports run one way between the parts of the project, and files never import each other in a circle.
// Both count type-only and dynamic imports too.
import { readFileSync, statSync } from 'node:fs';
import { join, posix, relative, sep } from 'node:path';
import { parseSync, Visitor } from 'rolldown/utils';

const FRAMEWORK = ['lib/juju', 'lib/plan', 'lib/workload', 'lib/rollout', 'lib/charm'];
const TOOLS = ['lib/model', 'lib/testing', 'lib/local', 'lib/pack', 'lib/cli'];
const PUBLIC = ['charmkit', 'charmkit/interfaces'];
const LIB = [...FRAMEWORK, 'lib/index.ts', 'lib/interfaces', ...TOOLS];

/** What each part may import besides its own files and npm packages. `charms/*` is any one charm. */
const MAY_IMPORT = {
  'lib/juju': [],
  'lib/plan': [],
  'lib/workload': ['lib/plan'],
  'lib/rollout': ['lib/plan', 'lib/workload', 'lib/juju'],
  'lib/charm': FRAMEWORK,
  'lib/index.ts': FRAMEWORK,
  'lib/interfaces': ['lib/index.ts', 'charmkit'],
  ...Object.fromEntries(TOOLS.map((tool) => [tool, LIB])),
  'charms/shared': PUBLIC,
  'charms/*': [...PUBLIC, 'charms/shared'],
  'charms/demo': [...LIB, ...PUBLIC, 'charmkit/testing', 'charms/shared', 'charms/*'],
};

const partOf = (file) => file.split('/').slice(0, 2).join('/');
const rowOf = (part) => (part.startsWith('charms/') && !(part in MAY_IMPORT) ? 'charms/*' : part);
const isEntryPoint = (specifier) => /^charmkit(\/|$)/.test(specifier);

/** The source file that an import names, from the project's root. An npm package has none. */
function targetOf(file, specifier) {
  if (isEntryPoint(specifier)) return `${specifier.replace('charmkit', 'lib')}/index.ts`;
  if (specifier === '#azure-sdk') return 'charms/shared/azure/sdk.ts';
  return specifier.startsWith('.') ? posix.join(posix.dirname(file), specifier).replace(/\.js$/, '.ts') : undefined;
}

/** The project's own files that this one imports. */
function importsIn(file, text) {
  const imports = [];
  function note({ source }) {
    const specifier = source?.value ?? source?.quasis?.[0].value.cooked;
    const target = typeof specifier === 'string' ? targetOf(file, specifier) : undefined;
    if (target) imports.push({ specifier, target, offset: source.start });
  }
  const kinds = [
    'ImportDeclaration',
    'ExportNamedDeclaration',
    'ExportAllDeclaration',
    'ImportExpression',
    'TSImportType',
  ];
  new Visitor(Object.fromEntries(kinds.map((kind) => [kind, note]))).visit(parseSync(file, text).program);
  return imports;
}

function wrongDirection(file, { specifier, target }) {
  const [from, to] = [partOf(file), isEntryPoint(specifier) ? specifier : partOf(target)];
  const allowed = MAY_IMPORT[rowOf(from)];
  if (!allowed) return `${from} has no place in the layout; add it to scripts/import-rules.js`;
  if (from === to || allowed.includes(rowOf(to))) return undefined;
  const others = allowed.filter((part) => part !== from).join(', ');
  return `${from} must not import ${to}; it may import ${others ? `only ${others}` : 'no other part'}`;
}

/** Each file's imports, kept until the file changes, because an editor runs these rules for hours. */
const parsed = new Map();

function targetsOnDisk(root, file) {
  const path = join(root, file);
  const stats = statSync(path, { throwIfNoEntry: false });
  if (!stats?.isFile()) return [];
  if (parsed.get(path)?.changed !== stats.mtimeMs) {
    const targets = importsIn(file, readFileSync(path, 'utf8')).map(({ target }) => target);
    parsed.set(path, { changed: stats.mtimeMs, targets });
  }
  return parsed.get(path).targets;
}

/** Searches breadth first from all the file's imports at once, and so finds its shortest circle. */
function circles(file, imports, root) {
  const routes = new Map(imports.map(({ target }) => [target, [file, target]]));
  for (const [reached, route] of routes) {
    if (reached === file) {
      const { offset } = imports.find(({ target }) => target === route[1]);
      return [{ offset, message: `these files import each other in a circle: ${route.join(' -> ')}` }];
    }
    for (const next of targetsOnDisk(root, reached)) if (!routes.has(next)) routes.set(next, [...route, next]);
  }
  return [];
}

const wrongDirections = (file, imports) =>
  imports.map((each) => ({ ...each, message: wrongDirection(file, each) })).filter(({ message }) => message);

const ruleOf = (problemsOf) => ({
  meta: { type: 'problem', schema: [] },
  create: (context) => ({
    Program() {
      const { cwd, filename, sourceCode } = context;
      const root = context.settings.root ?? cwd;
      const file = relative(root, filename).replaceAll(sep, '/');
      for (const { message, offset } of problemsOf(file, importsIn(file, sourceCode.text), root)) {
        context.report({ message, loc: sourceCode.getLocFromIndex(offset) });
      }
    },
  }),
});

export default { rules: { direction: ruleOf(wrongDirections), 'no-circles': ruleOf(circles) } };

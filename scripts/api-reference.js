// Makes the API reference from the declarations that the package ships. The page holds every public signature and every
// type that one refers to, so it is also the snapshot of the public types.
import { readFileSync } from 'node:fs';
import { join, posix } from 'node:path';
import { format } from 'prettier';
import ts from 'typescript';

/** The text of each declaration file, by its path in the package, such as `/dist/lib/index.d.ts`. */
function emitDeclarations(root, entries) {
  const host = { ...ts.sys, onUnRecoverableConfigFileDiagnostic() {} };
  const config = join(import.meta.dirname, 'tsconfig.declarations.json');
  const { options } = ts.getParsedCommandLineOfConfigFile(config, { rootDir: root, outDir: '/dist' }, host);
  const sources = entries.map(({ types }) => join(root, types.replace(/^\/dist\/(.*)\.d\.ts$/, '$1.ts')));
  const files = new Map();
  const { diagnostics } = ts.createProgram(sources, options).emit(undefined, (path, text) => files.set(path, text));
  if (diagnostics.length > 0) throw new Error(ts.formatDiagnostics(diagnostics, ts.createCompilerHost(options)));
  return files;
}

/** A program of those files alone, so a name from Node or from a package resolves to nothing. */
function programOf(files) {
  const options = {
    noLib: true,
    types: [],
    module: ts.ModuleKind.ESNext,
    paths: { charmkit: ['/dist/lib/index.d.ts'] },
  };
  const host = {
    ...ts.createCompilerHost(options),
    directoryExists: () => true,
    fileExists: (path) => files.has(path),
    readFile: (path) => files.get(path),
    getSourceFile: (path, version) => ts.createSourceFile(path, files.get(path), version, true),
  };
  return ts.createProgram([...files.keys()], options, host);
}

/** The top-level statements that declare a symbol. A member or a parameter has none. */
function statementsOf(symbol) {
  return (symbol?.declarations ?? [])
    .map((node) => (ts.isVariableDeclaration(node) ? node.parent.parent : node))
    .filter((node) => node.parent && ts.isSourceFile(node.parent));
}

const resolved = (checker, symbol) =>
  symbol?.flags & ts.SymbolFlags.Alias ? checker.getAliasedSymbol(symbol) : symbol;

/** The symbols that the exported ones refer to, directly or not, and that are not exported themselves. */
function reachedFrom(checker, exported) {
  const reached = new Set(exported);
  function visit(node) {
    const symbol = ts.isIdentifier(node) ? resolved(checker, checker.getSymbolAtLocation(node)) : undefined;
    if (statementsOf(symbol).length > 0) reached.add(symbol);
    ts.forEachChild(node, visit);
  }
  for (const symbol of reached) statementsOf(symbol).forEach(visit);
  return [...reached].filter((symbol) => !exported.includes(symbol));
}

function codeBlock(code) {
  const fence = code.includes('```') ? '````' : '```';
  return `${fence}ts\n${code.trim()}\n${fence}`;
}

/** Leaves out what says nothing to a reader, and the paths of files, which may move without changing a type. */
function signatureOf(statements) {
  const text = statements.map((node) => node.getText().replace(/^(export )?(declare )?/, 'declare ')).join('\n');
  const plain = text.replace(/^ *(#private|private .*);\n/gm, '').replace(/import\("\.[^"]*"\)\./g, '');
  return format(plain, { parser: 'typescript', printWidth: 120, singleQuote: true });
}

async function section(name, symbol) {
  const statements = statementsOf(symbol);
  const comments = statements.flatMap((node) => node.jsDoc?.at(-1)?.getText() ?? []);
  const text = comments
    .map((comment) =>
      comment
        .slice(3, -2)
        .replace(/^ *\* ?/gm, '')
        .trim(),
    )
    .join('\n\n');
  const parts = text.replace(/\{@link (\S+?)\}/g, '`$1`').split(/^(?=@\w)/m);
  const examples = parts.filter((part) => part.startsWith('@example')).map((part) => part.slice('@example'.length));
  return [
    `### \`${name}\``,
    ...parts.filter((part) => !part.startsWith('@example')).map((part) => part.replace(/^@(\w+)/, '_$1:_').trim()),
    ...examples.map((example) => (/^```/m.test(example) ? example.trim() : codeBlock(example))),
    codeBlock((await signatureOf(statements)).replace(/^declare /gm, '')),
  ].filter(Boolean);
}

async function chapter(title, introduction, named) {
  const sorted = named.toSorted(([a], [b]) => a.localeCompare(b, 'en'));
  return [`## ${title}`, introduction, ...(await Promise.all(sorted.map((each) => section(...each)))).flat()];
}

/** One Markdown page for every entry point of the package in `root`. `command` is what writes it. */
export async function apiPage(root, command) {
  const manifest = JSON.parse(readFileSync(join(root, 'package.json'), 'utf8'));
  const entries = Object.entries(manifest.exports).map(([path, { types }]) => ({
    name: posix.join(manifest.name, path),
    types: types.slice(1),
  }));
  const program = programOf(emitDeclarations(root, entries));
  const checker = program.getTypeChecker();

  const blocks = [
    '# API reference',
    `\`${command}\` writes this page from the source. A change to a signature here is a change to the public API.`,
  ];
  const exported = [];
  for (const { name, types } of entries) {
    const symbols = checker.getExportsOfModule(checker.getSymbolAtLocation(program.getSourceFile(types)));
    const named = symbols.map((symbol) => [symbol.name, resolved(checker, symbol)]);
    const names = named.map(([each]) => `\`${each}\``).sort((a, b) => a.localeCompare(b, 'en'));
    exported.push(...named.map(([, symbol]) => symbol));
    blocks.push(...(await chapter(`\`${name}\``, `Exports ${names.join(', ')}.`, named)));
  }
  const others = reachedFrom(checker, exported).map((symbol) => [symbol.name, symbol]);
  blocks.push(
    ...(await chapter('Other types', 'The exports refer to these. They cannot be imported by name.', others)),
  );
  return `${blocks.join('\n\n')}\n`;
}

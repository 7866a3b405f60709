// Reads YAML 1.1 that nobody has checked. Charms and juju-local both come through here.
import type * as Yaml from 'yaml';
import { loadYaml } from './compilers.js';

/** YAML that is refused. The message says what to do, and may quote a key. `fault` never quotes the text. */
export class YamlError extends Error {
  constructor(
    readonly fault: string,
    message: string,
    readonly position: { line: number; col: number },
  ) {
    super(message);
  }
}

export const TOO_DEEP = 'too deep';

export interface YamlRules {
  maxDepth: number;
  /** For the library: how keys and scalars are typed. */
  options?: Yaml.ParseOptions & Yaml.SchemaOptions;
  /** May change a scalar's value before the document becomes data. */
  onScalar?(scalar: Yaml.Scalar): void;
  maxAliasCount?: number;
}

type Refuse = (offset: number, fault: string, message: string) => YamlError;

const NO_BREAK_SPACE = [
  'it holds a non-breaking space',
  'replace the no-break space (U+00A0) with an ordinary one',
] as const;

/** Text that is copied from a web page picks these up. The parser's own messages do not name the cause. */
const PASTE_MARKS = [
  [/^```/m, 'it holds a Markdown fence', 'remove the ``` lines around the YAML'],
  [/(^ *-?|[:,])\u00a0/m, ...NO_BREAK_SPACE],
] as const;

/** The parser is fed by hand, so that runaway nesting is refused before anything recurses into it. */
function* tokensOf(text: string, parser: Yaml.Parser, maxDepth: number, refuse: Refuse): Generator<Yaml.CST.Token> {
  for (const lexeme of new (loadYaml().Lexer)().lex(text)) {
    yield* parser.next(lexeme);
    // The stack also holds the document and the innermost scalar.
    if (parser.stack.length > maxDepth + 2)
      throw refuse(parser.offset, TOO_DEEP, `nested deeper than the limit of ${maxDepth} levels`);
  }
  yield* parser.end();
}

function syntaxError(text: string, { code, message, pos }: Yaml.YAMLError, refuse: Refuse): YamlError {
  const pasted = PASTE_MARKS.find(([mark]) => mark.test(text));
  if (pasted) return refuse(text.search(pasted[0]), pasted[1], pasted[2]);
  return refuse(pos[0], code.toLowerCase().replaceAll('_', ' '), message);
}

/** The library's own check for duplicates takes quadratic time, and does not name the key. */
function checkKeys(map: Yaml.YAMLMap, refuse: Refuse): void {
  const seen = new Set<unknown>();
  for (const { value, source, range } of map.items.map((pair) => pair.key).filter(loadYaml().isScalar)) {
    const offset = range?.[0] ?? 0;
    if (String(value).startsWith('\u00a0')) throw refuse(offset, ...NO_BREAK_SPACE);
    if (seen.has(value)) throw refuse(offset, 'duplicate key', `"${source}" is given twice; keep one`);
    if (value !== '<<') seen.add(value);
  }
}

/** Gives the data of each document, with `null` for an empty one. Throws a `YamlError`. */
export function yamlDocuments(text: string, { maxDepth, options, onScalar, maxAliasCount }: YamlRules): unknown[] {
  const { Composer, LineCounter, Parser, visit } = loadYaml();
  const lines = new LineCounter();
  lines.addNewLine(0);
  const refuse: Refuse = (offset, fault, message) => new YamlError(fault, message, lines.linePos(offset));
  const composer = new Composer({ ...options, version: '1.1', uniqueKeys: false, logLevel: 'silent' });
  const tokens = tokensOf(text, new Parser(lines.addNewLine), maxDepth, refuse);

  return [...composer.compose(tokens, true, text.length)].map((document) => {
    if (document.errors[0]) throw syntaxError(text, document.errors[0], refuse);
    visit(document, { Map: (_, map) => checkKeys(map, refuse), Scalar: (_, scalar) => onScalar?.(scalar) });
    try {
      const value: unknown = document.toJS({ maxAliasCount });
      // This throws a TypeError if the data contains itself.
      JSON.stringify(value);
      return value;
    } catch (error) {
      if (error instanceof TypeError) throw refuse(document.range[0], TOO_DEEP, 'an alias refers to itself');
      throw refuse(document.range[0], 'bad alias', (error as Error).message);
    }
  });
}

import { Composer, type CST, type Document, isScalar, Lexer, LineCounter, Parser, visit, type YAMLError } from 'yaml';
import { CommandError, messageOf } from '../errors.js';
import { MIB, readDocument } from './files.js';

const SIZE_LIMIT = MIB;
const DEPTH_LIMIT = 50;
const ALIAS_LIMIT = 1000;
const NO_BREAK_SPACE = 'replace the no-break space (U+00A0) with an ordinary one';

type Refuse = (offset: number, problem: string) => CommandError;

/** The parser is fed by hand so that runaway nesting is refused before anything recurses into it. */
function* tokensOf(text: string, lines: LineCounter, refuse: Refuse): Generator<CST.Token> {
  const parser = new Parser(lines.addNewLine);
  lines.addNewLine(0);
  for (const lexeme of new Lexer().lex(text)) {
    yield* parser.next(lexeme);
    if (parser.stack.length > DEPTH_LIMIT + 2)
      throw refuse(parser.offset, `nested deeper than the limit of ${DEPTH_LIMIT} levels`);
  }
  yield* parser.end();
}

/** What text picks up when it is copied from a web page. The parser's own words for these do not name the cause. */
const PASTE_MARKS: [RegExp, string][] = [
  [/^```/m, 'remove the ``` lines around the YAML'],
  [/(^ *-?|:)\u00a0/m, NO_BREAK_SPACE],
];

function syntaxError(text: string, error: YAMLError, refuse: Refuse): CommandError {
  const [pattern, remedy] = PASTE_MARKS.find(([mark]) => mark.test(text)) ?? [];
  return pattern && remedy ? refuse(text.search(pattern), remedy) : refuse(error.pos[0], error.message);
}

function valueOf(document: Document.Parsed, text: string, refuse: Refuse): unknown {
  const [problem] = document.errors;
  if (problem) throw syntaxError(text, problem, refuse);
  visit(document, {
    Map(_, map) {
      // The library's own check takes quadratic time, and does not name the key.
      const seen = new Set<unknown>();
      for (const key of map.items.map((pair) => pair.key).filter(isScalar)) {
        if (String(key.value).startsWith('\u00a0')) throw refuse(key.range?.[0] ?? 0, NO_BREAK_SPACE);
        if (seen.has(key.value)) throw refuse(key.range?.[0] ?? 0, `"${key.source}" is given twice; keep one`);
        if (key.value !== '<<') seen.add(key.value);
      }
    },
    Scalar(_, scalar) {
      // Juju's parser reads dates and `1:30` as text, and JSON would turn a NaN into a null, which resets an option.
      const { value } = scalar;
      const unfit = typeof value === 'number' && !Number.isFinite(value);
      if (unfit || value instanceof Date || scalar.format === 'TIME') scalar.value = scalar.source;
    },
  });
  try {
    const value: unknown = document.toJS({ maxAliasCount: ALIAS_LIMIT });
    JSON.stringify(value);
    return value;
  } catch (error) {
    throw refuse(document.range[0], error instanceof TypeError ? 'an alias refers to itself' : messageOf(error));
  }
}

/** The documents in YAML 1.1 text, without the empty ones. */
export function parseYamlDocuments(text: string, name: string): unknown[] {
  const lines = new LineCounter();
  const refuse: Refuse = (offset, problem) =>
    new CommandError(`cannot parse "${name}": line ${lines.linePos(offset).line}: ${problem}`);
  const composer = new Composer({ version: '1.1', stringKeys: true, uniqueKeys: false, logLevel: 'silent' });
  return [...composer.compose(tokensOf(text, lines, refuse), true, text.length)]
    .map((document) => valueOf(document, text, refuse))
    .filter((value) => value !== null);
}

/** A file of only comments is deliberate, but a blank one is what a failed export leaves. */
export function readYamlDocuments(path: string): unknown[] {
  const text = readDocument(path, SIZE_LIMIT);
  if (text.trim() === '') throw new CommandError(`cannot read "${path}": it is empty`);
  return parseYamlDocuments(text, path);
}

export function readYaml(path: string, name = path): unknown {
  const [first, ...others] = parseYamlDocuments(readDocument(path, SIZE_LIMIT), name);
  if (others.length > 0)
    throw new CommandError(`"${name}" holds ${others.length + 1} YAML documents; merge them into one`);
  return first;
}

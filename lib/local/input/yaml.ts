import { Composer, type CST, type Document, isScalar, Lexer, LineCounter, Parser, visit } from 'yaml';
import { CommandError, messageOf } from '../errors.js';
import { MIB, readDocument } from './files.js';

const SIZE_LIMIT = MIB;
const DEPTH_LIMIT = 50;
const ALIAS_LIMIT = 1000;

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

function valueOf(document: Document.Parsed, refuse: Refuse): unknown {
  const [problem] = document.errors;
  if (problem) throw refuse(problem.pos[0], problem.message);
  visit(document, {
    Map(_, map) {
      // The library's own check takes quadratic time, and does not name the key.
      const seen = new Set<unknown>();
      for (const key of map.items.map((pair) => pair.key).filter(isScalar)) {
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
    .map((document) => valueOf(document, refuse))
    .filter((value) => value !== null);
}

export function readYamlDocuments(path: string, name = path): unknown[] {
  return parseYamlDocuments(readDocument(path, SIZE_LIMIT), name);
}

export function readYaml(path: string, name = path): unknown {
  const [first, ...others] = readYamlDocuments(path, name);
  if (others.length > 0)
    throw new CommandError(`"${name}" holds ${others.length + 1} YAML documents; merge them into one`);
  return first;
}

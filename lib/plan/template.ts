import { declared, templateHelpers, type CompiledTemplate } from './compiler-options.js';
import { compileTemplate, loadYaml } from './compilers.js';
import { CharmError } from './mistake.js';
import { validator, type Schema } from './schema.js';

/** A template could not be filled in, or gave something that its schema refuses. The unit blocks; no hook fails. */
export class TemplateError extends CharmError {
  override name = 'TemplateError';
}

export interface TemplateOptions {
  /** How the result is read for the check. `yaml` gives the list of its documents; `text` gives the text. */
  format: 'json' | 'yaml' | 'text';
  output: Schema;
}

const readers = {
  text: (text: string): unknown => text,
  json: (text: string): unknown => JSON.parse(text),
  yaml: (text: string): unknown =>
    loadYaml()
      .parseAllDocuments(text, { version: '1.1' })
      .map((document) => {
        if (document.errors[0]) throw document.errors[0];
        return document.toJS() as unknown;
      })
      .filter((document) => document !== null),
};

export interface Template<Values> {
  (values: Values): string;
  /** The checked result as data, not text. */
  parsed(values: Values): unknown;
}

/** Handlebars' strict mode passes a missing value to a helper in silence, so the values themselves refuse. */
function strictly<T>(value: T, path: string): T {
  if (typeof value !== 'object' || value === null) return value;
  return new Proxy((Array.isArray(value) ? [...value] : { ...value }) as T & object, {
    get(target, key) {
      if (typeof key === 'symbol' || key === 'toJSON') return Reflect.get(target, key);
      if (!(key in target)) throw new Error(`"${path}${key}" not defined`);
      return strictly(Reflect.get(target, key), `${path}${key}.`);
    },
  });
}

/** Declares a strict Handlebars template. Call it as the module loads, with `import.meta.url` as `base`. */
export function template<Values extends object>(
  base: string,
  path: string,
  options: TemplateOptions,
): Template<Values> {
  declared.templates.push({ base, path });
  const validate = validator(options.output);
  const refusal = (reason: string): Error => new TemplateError(`template ${path.split('/').pop()}: ${reason}`);
  let compiled: CompiledTemplate | undefined;
  /** A hook renders the same manifest several times, and reading YAML is slow. */
  let lastYaml: { text: string; parsed: unknown } | undefined;

  function render(values: Values): { text: string; parsed: unknown } {
    let text: string;
    let parsed: unknown;
    try {
      compiled ??= compileTemplate({ base, path });
      text = compiled(strictly(values, ''), { helpers: templateHelpers });
    } catch (error) {
      throw refusal((error as Error).message.replace(' in [object Object]', ''));
    }
    if (text === lastYaml?.text) return structuredClone(lastYaml);
    try {
      parsed = readers[options.format](text);
    } catch {
      // The parser's message quotes the text, which may hold a secret.
      throw refusal(`the result is not valid ${options.format.toUpperCase()}`);
    }
    const problems = validate(parsed);
    if (problems.length > 0) throw refusal(problems.slice(0, 3).join('; '));
    if (options.format === 'yaml') lastYaml = structuredClone({ text, parsed });
    return { text, parsed };
  }

  return Object.assign((values: Values) => render(values).text, { parsed: (values: Values) => render(values).parsed });
}

import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { Ajv } from 'ajv';
import standalone from 'ajv/dist/standalone/index.js';
import Handlebars from 'handlebars';
import { ajvOptions, handlebarsOptions, type JsonSchema } from '../plan/compiler-options.js';
import { PackError } from './error.js';
import type { CharmFile } from './files.js';
import type { LoadedCharm } from './load.js';
import { packedUrl, sourceLabel } from './paths.js';

function validatorEntries(schemas: readonly JsonSchema[]): string[] {
  const ajv = new Ajv({ ...ajvOptions, code: { source: true } });
  return [...new Set(schemas.map((schema) => JSON.stringify(schema)))].map((text) => {
    try {
      const code = standalone.default(ajv, ajv.compile(JSON.parse(text) as JsonSchema));
      return `[${JSON.stringify(text)}, (module) => { ${code}; return module.exports; }]`;
    } catch (cause) {
      throw new PackError(`the schema ${text.slice(0, 200)} does not compile: ${(cause as Error).message}`, { cause });
    }
  });
}

/** All of `templates/` goes in, so that a template which is declared only inside a function is there too. */
function templatesInFolder(folder: string): [string, URL][] {
  const root = join(folder, 'templates');
  if (!existsSync(root)) return [];
  return readdirSync(root, { recursive: true, encoding: 'utf8' })
    .filter((name) => name.endsWith('.hbs') && !/(^|[\\/])\./.test(name))
    .sort()
    .map((name) => join(root, name))
    .map((file) => [packedUrl(sourceLabel(folder, file)), pathToFileURL(file)]);
}

function templateEntries({ folder, templates }: LoadedCharm): string[] {
  return [...new Map([...templates, ...templatesInFolder(folder)])].map(([url, file]) => {
    const name = sourceLabel(folder, fileURLToPath(file));
    if (!existsSync(file)) throw new PackError(`template ${name} does not exist`);
    try {
      const code = Handlebars.precompile(readFileSync(file, 'utf8'), { ...handlebarsOptions }) as string;
      return `[${JSON.stringify(url)}, () => (${code})]`;
    } catch (cause) {
      throw new PackError(`template ${name} does not compile: ${(cause as Error).message}`, { cause });
    }
  });
}

/** Gives source text with the exports of lib/plan/compilers.ts, for a given way to require ajv and yaml, and these assets. */
export function precompile(
  loaded: LoadedCharm,
): (libraries: { ajv: string; yaml: string }, assets?: ReadonlyMap<string, CharmFile>) => string {
  const validators = validatorEntries(loaded.schemas);
  const templates = templateEntries(loaded);
  const runtime = templates.length > 0 ? "require('handlebars/runtime.js').template(spec())" : 'undefined';
  return ({ ajv, yaml }, assets = new Map()) => `
    const validators = /* @__PURE__ */ new Map([${validators.join(',\n')}]);
    const templates = /* @__PURE__ */ new Map([${templates.join(',\n')}]);
    const assets = /* @__PURE__ */ new Map(${JSON.stringify([...assets].map(([url, { path }]) => [url, path]))});
    let ajv;

    export function compileSchema(schema) {
      const make = validators.get(JSON.stringify(schema));
      if (make) return make({});
      ajv ??= new (require('${ajv}').Ajv)(${JSON.stringify(ajvOptions)});
      return ajv.compile(schema);
    }

    export function compileTemplate({ base, path }) {
      const spec = templates.get(new URL(path, base).href);
      if (!spec) throw new Error('it was not packed; declare it as its module loads, or keep it under templates/');
      return ${runtime};
    }

    export function assetPath({ base, path }) {
      const packed = assets.get(new URL(path, base).href);
      if (!packed) throw new Error('asset ' + path + ' was not packed; declare it as its module loads, and not in a program');
      return require('node:path').join(__dirname, '..', packed);
    }

    export function loadYaml() {
      return require('${yaml}');
    }`;
}

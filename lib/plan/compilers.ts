// The packer swaps this module for one with the same exports, whose validators and templates are already compiled.
import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import type { Ajv } from 'ajv';
import type Handlebars from 'handlebars';
import { fileURLToPath } from 'node:url';
import type * as Yaml from 'yaml';
import { ajvOptions, handlebarsOptions } from './compiler-options.js';
import type { CompiledSchema, CompiledTemplate, JsonSchema, TemplateSource } from './compiler-options.js';

const require = createRequire(import.meta.url);
let ajv: Ajv | undefined;

export function compileSchema(schema: JsonSchema): CompiledSchema {
  ajv ??= new (require('ajv') as { Ajv: typeof Ajv }).Ajv(ajvOptions);
  return ajv.compile(schema);
}

export function compileTemplate({ base, path }: TemplateSource): CompiledTemplate {
  const handlebars = require('handlebars') as typeof Handlebars;
  return handlebars.compile(readFileSync(new URL(path, base), 'utf8'), handlebarsOptions);
}

export function assetPath({ base, path }: TemplateSource): string {
  return fileURLToPath(new URL(path, base));
}

export function loadYaml(): typeof Yaml {
  return require('yaml') as typeof Yaml;
}

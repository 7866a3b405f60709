// Runs the checkout's TypeScript with no build: `node --import ./scripts/register.js FILE.ts`.
import { existsSync, readFileSync } from 'node:fs';
import { register } from 'node:module';
import { fileURLToPath } from 'node:url';
import { stripTypes, withInlineMap } from './strip-types.js';

// Node loads this module a second time, on a thread of its own, for the two hooks below.
if (!import.meta.url.endsWith('?hooks')) {
  register(`${import.meta.url}?hooks`);
  process.setSourceMapsEnabled(true);
}

export function resolve(specifier, context, next) {
  const entry = /^charmkit(\/.+)?$/.exec(specifier);
  if (entry) return next(new URL(`../lib${entry[1] ?? ''}/index.ts`, import.meta.url).href, context);
  const source = specifier.replace(/\.js$/, '.ts');
  return next(
    specifier.startsWith('.') && existsSync(new URL(source, context.parentURL)) ? source : specifier,
    context,
  );
}

export function load(url, context, next) {
  if (!url.endsWith('.ts')) return next(url, context);
  const path = fileURLToPath(url);
  return { format: 'module', source: withInlineMap(stripTypes(path, readFileSync(path, 'utf8'))), shortCircuit: true };
}

import type { ErrorObject } from 'ajv';

export type JsonSchema = Record<string, unknown>;
export type CompiledSchema = ((value: unknown) => boolean) & { errors?: ErrorObject[] | null };
export type CompiledTemplate = (values: unknown, options: { helpers: typeof templateHelpers }) => string;

export interface TemplateSource {
  /** The `import.meta.url` of the module that declares the template. It means nothing in a packed charm. */
  base: string;
  path: string;
}

/** All that a charm declared as it loaded, for the packer to compile. */
export const declared = {
  schemas: [] as JsonSchema[],
  templates: [] as TemplateSource[],
  assets: [] as TemplateSource[],
};

/** JSON that YAML 1.1 reads back unchanged: that forbids or folds some characters that JSON leaves raw. */
function json(value: unknown): string {
  if (value === undefined) throw new Error('a value is not defined');
  return JSON.stringify(value).replace(
    /[\u007f-\u009f\u2028\u2029\ufeff\ufffe\uffff]/g,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
}

export const templateHelpers = { json: (value: unknown): string => json(value) };

export const ajvOptions = { allErrors: true, strict: false, ownProperties: true } as const;

export const handlebarsOptions = {
  strict: true,
  noEscape: true,
  knownHelpers: { json: true },
  knownHelpersOnly: true,
} as const;

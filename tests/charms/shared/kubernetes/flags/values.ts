import fc from 'fast-check';

const special = fc.constantFrom(...'$`"\'\\!*?~#;&|<>(){}[]= \t\n\r\x01\x7f\u0085\u2028', '$(echo no)', '${HOME}');
const character = fc.string({ unit: 'binary', minLength: 1, maxLength: 1 }).filter((text) => text !== '\0');

/** Any text that a command line can carry, rich in what a shell would act on. */
export const anyValue = fc.string({ unit: fc.oneof(special, character), maxLength: 12 });

/** As an operator writes it in a `*-extra-args` option. */
export const quoted = (text: string) => `"${text.replace(/["\\]/g, '\\$&')}"`;

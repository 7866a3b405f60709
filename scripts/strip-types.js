// TypeScript becomes JavaScript here alone: for the build, for Jest and for `node --import ./scripts/register.js`.
import { createRequire } from 'node:module';

const require = createRequire(import.meta.url);

/** Gives the code and its source map, which knows the source as `name`. */
export function stripTypes(name, source) {
  // Loaded here, because a build or a Jest run with nothing to compile does not need it.
  const { transformSync } = require('rolldown/utils');
  const { code, map, errors } = transformSync(name, source, { sourcemap: true, tsconfig: false });
  if (errors.length > 0) throw new SyntaxError(errors.map(({ message }) => message).join('\n'));
  return { code, map: { version: 3, sources: [name], names: map.names, mappings: map.mappings } };
}

export function withInlineMap({ code, map }) {
  return `${code}//# sourceMappingURL=data:application/json;base64,${Buffer.from(JSON.stringify(map)).toString('base64')}\n`;
}

/** The transformer that Jest loads. */
export default { process: (source, path) => stripTypes(path, source) };

import js from '@eslint/js';
import globals from 'globals';
import tseslint from 'typescript-eslint';

const tooling = ['model', 'testing', 'local', 'pack', 'cli'];
const framework = ['juju', 'charm', 'workload', 'rollout'];
const domain = ['azure', 'kubernetes', 'interfaces'];

/** Imports run one way; docs/internals/architecture.md has the picture. */
function forbid(files, folders, message) {
  const regex = `^(\\.\\./)+(lib/)?(${folders.join('|')})/`;
  return { files, rules: { 'no-restricted-imports': ['error', { patterns: [{ regex, message }] }] } };
}

export default tseslint.config(
  { ignores: ['dist', 'build'] },
  js.configs.recommended,
  tseslint.configs.recommended,
  { languageOptions: { globals: globals.node } },
  { files: ['**/*.cjs'], rules: { '@typescript-eslint/no-require-imports': 'off' } },
  {
    files: ['lib/**/*.ts', 'charms/**/*.ts'],
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      '@typescript-eslint/no-floating-promises': 'error',
      '@typescript-eslint/no-misused-promises': 'error',
      '@typescript-eslint/explicit-module-boundary-types': 'error',
    },
  },
  forbid(['lib/juju/**'], [...tooling, ...domain, 'charm', 'workload', 'rollout'], 'lib/juju imports nothing of ours.'),
  forbid(
    ['lib/charm/**', 'lib/workload/**', 'lib/rollout/**'],
    [...tooling, ...domain, 'charms'],
    'The framework knows nothing of Azure, Kubernetes or the tools.',
  ),
  forbid(
    ['lib/azure/**', 'lib/kubernetes/**'],
    [...tooling, 'juju', 'charm', 'rollout', 'interfaces', 'charms'],
    'This library knows no Juju.',
  ),
  forbid(
    ['charms/**', 'lib/interfaces/**', 'lib/node/**'],
    [...tooling, ...framework],
    'Charms use the public entry point, lib/index.ts.',
  ),
);

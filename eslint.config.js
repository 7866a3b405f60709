import js from '@eslint/js';
import globals from 'globals';
import tseslint from 'typescript-eslint';
import imports from './scripts/import-rules.js';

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
  {
    files: ['{lib,charms}/**/*.{ts,js}'],
    plugins: { imports },
    settings: { root: import.meta.dirname },
    rules: { 'imports/direction': 'error', 'imports/no-circles': 'error' },
  },
);

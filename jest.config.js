const common = {
  testEnvironment: '<rootDir>/tests/environment.js',
  extensionsToTreatAsEsm: ['.ts'],
  transform: { '\\.ts$': '<rootDir>/scripts/strip-types.js' },
  moduleNameMapper: { '^charmkit$': '<rootDir>/lib/index.ts', '^(\\.{1,2}/.*)\\.js$': '$1' },
  roots: ['<rootDir>/tests'],
};

export default {
  // Only to end a test that hangs. Speed is the benchmark's business.
  testTimeout: 240_000,
  maxWorkers: '100%',
  projects: [
    {
      ...common,
      displayName: 'unit',
      testMatch: ['<rootDir>/tests/**/*.test.ts'],
      testPathIgnorePatterns: ['e2e', 'juju', 'peers', 'scale'].map((suite) => `<rootDir>/tests/${suite}/`),
    },
    { ...common, displayName: 'e2e', testMatch: ['<rootDir>/tests/e2e/**/*.test.ts'] },
    { ...common, displayName: 'juju', testMatch: ['<rootDir>/tests/juju/**/*.test.ts'] },
    { ...common, displayName: 'scale', testMatch: ['<rootDir>/tests/scale/**/*.test.ts'] },
    { ...common, displayName: 'peers', testMatch: ['<rootDir>/tests/peers/**/*.test.ts'] },
  ],
};

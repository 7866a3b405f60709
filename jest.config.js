import { fileURLToPath } from 'node:url';

const stripTypes = { '\\.ts$': '<rootDir>/scripts/strip-types.js' };

const onSource = {
  testEnvironment: '<rootDir>/tests/support/environment.js',
  extensionsToTreatAsEsm: ['.ts'],
  transform: stripTypes,
  moduleNameMapper: { '^charmkit(/.+)?$': '<rootDir>/lib$1/index.ts', '^(\\.{1,2}/.*)\\.js$': '$1' },
  roots: ['<rootDir>/tests'],
};

const rootPattern = fileURLToPath(new URL('.', import.meta.url)).replace(/\W/g, '\\$&');

/** For the projects that run thousands of hooks. They test dist/, so their scripts build first. */
const onBuild = {
  ...onSource,
  testEnvironment: '<rootDir>/tests/support/built-environment.js',
  transform: { [`^${rootPattern}(lib|charms)/.*\\.ts$`]: '<rootDir>/tests/support/built-modules.js', ...stripTypes },
};

const tests = (...patterns) => patterns.map((pattern) => `<rootDir>/tests/${pattern}.test.ts`);

/** Each has the script `npm run test:NAME`, which .ci/run runs. */
const longRuns = {
  charms: {
    ...onBuild,
    testMatch: tests(
      'charms/{azure-integrator,cluster,demo,node,related,take-over}/**/*',
      '{examples,interfaces}/*',
      'charms/shared/kubernetes/{programs/*,reloader/program}',
    ),
  },
  simulation: { ...onBuild, testMatch: tests('rollout/{simulation,churn,interruptions}', 'charms/simulation/*') },
  scale: { ...onSource, testMatch: tests('scale/**/*') },
  peers: { ...onSource, testMatch: tests('peers/**/*') },
  juju: { ...onSource, testMatch: tests('juju/**/*') },
  e2e: { ...onSource, testMatch: tests('e2e/**/*') },
};

/** `npm test` runs all the rest. */
const unit = {
  ...onSource,
  testMatch: [
    ...tests('**/*'),
    ...Object.values(longRuns).flatMap(({ testMatch }) => testMatch.map((glob) => glob.replace('<rootDir>', '!**'))),
  ],
};

export default {
  // Only to end a test that hangs. Speed is the benchmark's business.
  testTimeout: 240_000,
  maxWorkers: '100%',
  projects: Object.entries({ unit, ...longRuns }).map(([displayName, project]) => ({ ...project, displayName })),
};

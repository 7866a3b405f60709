export { actionArgument, actionParams } from './action-params.js';
export { readCharm } from './charm-files.js';
export { Model } from './model.js';
export { secretContent } from './secret-content.js';
export { StagedModel } from './staged-model.js';
export { hookTools, readsStdin } from './tools/index.js';
export * from './types.js';

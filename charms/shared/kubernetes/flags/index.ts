export { cloudFlags, LAST_IN_TREE_MINOR } from './cloud.js';
export { flagCheck } from './dry-run.js';
export { flagValue, mergeFlags, ownFlags } from './merge.js';
export type { FlagValues } from './merge.js';
export { commandLine, explainFlags, snapArgs } from './render.js';
export { readExtraArgs } from './rules.js';
export type { Component, Flag, FlagLayer } from './types.js';

export type { TestModelOptions } from './engine.js';
export type { HookRecord } from './execution.js';
export type { HookEvent, HookState, RelationState, SecretState } from './hook-state.js';
export { MemoryMachine, type CommandHandler, type Effect, type HttpHandler } from './memory-machine.js';
export { replayHook, type Replay } from './replay.js';
export { runHook, type HookResult } from './run-hook.js';
export type { ServiceBehaviour, ServiceProcess } from './services.js';
export type { StandIn } from './stand-in.js';
export { TestModel } from './test-model.js';

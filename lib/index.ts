export { defineCharm } from './charm/define.js';
export type {
  ActionHandlers,
  ActionResults,
  Charm,
  Config,
  Context,
  Declaration,
  EffectContext,
  HandlerContext,
  Plan,
  PlanInput,
  Relations,
  Secrets,
  SettingsInput,
  Step,
} from './charm/definition.js';
export { combine } from './charm/combine.js';
export { defineInterface, field } from './charm/interface.js';
export type { Bag, Relation } from './charm/interface.js';
export { option } from './charm/options.js';
export type { CloudSpec } from './juju/tools.js';
export { asset } from './plan/asset.js';
export type { Asset } from './plan/asset.js';
export { canonicalJson, digest } from './plan/digest.js';
export { keepTrying } from './plan/keep-trying.js';
export { MachineError } from './plan/machine.js';
export type { CommandResult, HttpRequest, HttpResponse, Machine, MachineReader } from './plan/machine.js';
export { msSince } from './plan/machine.js';
export { allOf, blocked, isStop, refuse, waiting } from './plan/outcome.js';
export type { Stop } from './plan/outcome.js';
export { programCommand } from './plan/plan.js';
export type {
  ArchivePlan,
  ComparisonPlan,
  DirectoryPlan,
  FilePlan,
  Probe,
  Publication,
  SecretContent,
  SecretPlan,
  ServicePlan,
  SnapPlan,
  UserPlan,
} from './plan/plan.js';
export { machineRecord } from './plan/record.js';
export type { MachineRecord } from './plan/record.js';
export { schema, validator } from './plan/schema.js';
export type { Infer, Schema, Shape } from './plan/schema.js';
export { template, TemplateError } from './plan/template.js';
export type { TemplateOptions } from './plan/template.js';
export { parseYaml } from './plan/yaml.js';

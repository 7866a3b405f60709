export { defineCharm } from './charm/definition.js';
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
  SecretContent,
  SecretPlan,
  Secrets,
  SettingsInput,
  Step,
} from './charm/definition.js';
export { defineInterface, field } from './charm/interface.js';
export type { Bag, Publication, Relation } from './charm/interface.js';
export { option } from './charm/options.js';
export type { CloudSpec } from './juju/tools.js';
export { digest } from './workload/digest.js';
export type { HttpRequest, HttpResponse, Machine, MachineReader } from './workload/machine.js';
export { blocked, isStop, refuse, waiting } from './workload/outcome.js';
export type { Stop } from './workload/outcome.js';
export { programCommand } from './workload/plan.js';
export type { FilePlan, Probe, ServicePlan, SnapPlan } from './workload/plan.js';
export { schema, validator } from './workload/schema.js';
export type { Infer, Schema } from './workload/schema.js';
export { template } from './workload/template.js';
export { parseYaml } from './workload/yaml.js';

import type { EffectContext, PlanInput, Step } from 'charmkit';
import type { Part } from '../../shared/kube-node/parts.js';
import type { ControlPlane } from './declaration.js';
import type { Facts } from './facts.js';
import type { Settings } from './settings.js';

export type Input = PlanInput<ControlPlane, Facts, Settings>;
export type ControlPlanePart = Part<ControlPlane>;
export type ControlPlaneStep = Step<ControlPlane>;
export type StepContext = EffectContext<ControlPlane>;

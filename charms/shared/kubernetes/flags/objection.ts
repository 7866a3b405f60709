/** Why a flag or a config key is refused, and what to do about it. */
export interface Objection {
  rule: string;
  remedy: string;
}

export const TAKE_OUT = 'take it out';
export const NEW_UNITS = 'put it back, and deploy a new application that has it from the start';

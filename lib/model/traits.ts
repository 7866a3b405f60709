import type { JujuTraits, ModelSettings } from './types.js';

/** A release candidate, such as `3.6-rc1`, counts as patch 0. */
function isAtLeast(version: string, wanted: string): boolean {
  return version.replace(/-.*/, '.0').localeCompare(wanted, 'en', { numeric: true }) >= 0;
}

export function traitsOf({ jujuVersion, traits }: Pick<ModelSettings, 'jujuVersion' | 'traits'>): JujuTraits {
  return {
    relationModelGet: isAtLeast(jujuVersion, '3.6.2') ? 'present' : 'missing',
    secretSize: isAtLeast(jujuVersion, '3.6.9') ? 'large' : 'small',
    secretRemoval: isAtLeast(jujuVersion, '3.6.11') ? 'idempotent' : 'strict',
    brokenRelation: 'listed',
    ...traits,
  };
}

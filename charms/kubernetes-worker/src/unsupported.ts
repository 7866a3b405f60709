// What the Python worker declares and this charm does not implement.
import { sharedUnsupported } from '../../shared/migration/shared.js';
import type { Unsupported } from '../../shared/migration/unsupported.js';

export const INGRESS_ADDON = 'ingress';

export const unsupported: Unsupported = {
  options: {
    ingress: { addon: INGRESS_ADDON, default: true },
    'ingress-default-ssl-certificate': { addon: INGRESS_ADDON, default: '' },
    'ingress-default-ssl-key': { addon: INGRESS_ADDON, default: '', sensitive: true },
    'ingress-proxy-real-ip-cidr': { addon: INGRESS_ADDON, default: '0.0.0.0/0' },
    'ingress-ssl-chain-completion': { addon: INGRESS_ADDON, default: false },
    'ingress-ssl-passthrough': { addon: INGRESS_ADDON, default: false },
    'ingress-use-forwarded-headers': { addon: INGRESS_ADDON, default: false },
    'nginx-image': { addon: INGRESS_ADDON, default: 'auto' },
  },
  provides: { 'ingress-proxy': 'http' },
  requires: { ...sharedUnsupported.requires, tokens: 'tokens' },
  actions: sharedUnsupported.actions,
};

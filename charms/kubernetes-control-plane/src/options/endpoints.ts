import type { ControlPlaneBag } from '../../../shared/interfaces/kube-control.js';
import { API_PORT, httpsUrl } from '../../../shared/kubernetes/paths.js';
import { balancerUrl } from '../related/load-balancers.js';
import type { Settings } from '../settings.js';

/** Where clients are told to find the API. */
export function apiEndpoint(settings: Settings | undefined, ownAddress: string, side: 'internal' | 'external'): string {
  const [chosen] = settings?.plane.loadBalancers ?? [];
  if (chosen) return httpsUrl(chosen, API_PORT);
  return balancerUrl(settings?.balancers ?? {}, side) ?? httpsUrl(ownAddress, API_PORT);
}

/** Our workers also get each unit's own address, so a load balancer that is wrong or down does not cut them off. */
export function endpointKeys(agreed: Settings, ownAddress: string): ControlPlaneBag {
  const [endpoint, own] = [apiEndpoint(agreed, ownAddress, 'internal'), httpsUrl(ownAddress, API_PORT)];
  return {
    'api-endpoints': [endpoint],
    'api-server': endpoint === own ? undefined : own,
  };
}

/** The endpoint that clients were given stays in the certificates until they have been given the next. */
export function operatorNames(wanted: Settings, agreed: Settings): string[] {
  const related = [wanted, agreed].flatMap(({ balancers }) => Object.values(balancers));
  return [
    ...wanted.plane.extraNames,
    ...wanted.plane.loadBalancers,
    ...agreed.plane.loadBalancers.slice(0, 1),
    ...related,
  ];
}

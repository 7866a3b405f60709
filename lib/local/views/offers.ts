import type { Endpoint, Model } from '../../model/index.js';

type Endpoints = Record<string, { interface: string; role: string }>;

export interface SaasStatus {
  url: string;
  endpoints: Endpoints;
  life?: string;
  'application-status': { current: string; message?: string };
}

export interface OfferStatus {
  application: string;
  'total-connected-count'?: number;
  'active-connected-count'?: number;
  endpoints: Endpoints;
}

function endpointsView(endpoints: readonly Endpoint[]): Endpoints {
  return Object.fromEntries(
    endpoints.map(({ name, role, interface: protocol }) => [name, { interface: protocol, role }]),
  );
}

export function saasView(model: Model): Record<string, SaasStatus> {
  return Object.fromEntries(
    model.saas().map(({ name, url, endpoints, life, status: { current, message } }) => [
      name,
      {
        url,
        endpoints: endpointsView(endpoints),
        life: life === 'alive' ? undefined : life,
        'application-status': { current, message: message || undefined },
      },
    ]),
  );
}

export function offersView(model: Model): Record<string, OfferStatus> {
  return Object.fromEntries(
    model.offers().map(({ name, application, endpoints, relations }) => [
      name,
      {
        application,
        'total-connected-count': relations.length || undefined,
        'active-connected-count': relations.filter((id) => model.relation(id).life === 'alive').length || undefined,
        endpoints: endpointsView(endpoints),
      },
    ]),
  );
}

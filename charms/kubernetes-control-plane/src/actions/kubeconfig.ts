// Kubeconfigs for people, who are usually outside the cluster's network.
import { isIP } from 'node:net';
import { blocked, isStop, refuse, type ActionResults, type Stop } from 'charmkit';
import { hostOf } from '../../../shared/kubernetes/api-access.js';
import { kubeconfig, type Access } from '../../../shared/kubernetes/kubeconfig.js';
import { API_PORT, httpsUrl, PATHS } from '../../../shared/kubernetes/paths.js';
import { ADMIN } from '../../../shared/kubernetes/tokens.js';
import { isValidFor } from '../../../shared/kubernetes/trust.js';
import { ownSettings } from '../../../shared/migration/unadopted.js';
import { accessOf } from '../identity.js';
import { apiEndpoint } from '../options/endpoints.js';
import type { Settings } from '../settings.js';
import type { ActionContext } from './admin.js';

/** A name that is in every API server's certificate, under these charms and under the Python ones. */
const COMMON_NAME = 'kubernetes';
const SERVER = /^(?<scheme>https:\/\/)?(?<host>\[[^\]]+\]|[^:/*]+)(?::(?<port>\d{1,5}))?\/?$/i;
const HTTPS_PORT = 443;

export interface ServerAddress extends Pick<Access, 'server' | 'serverName'> {
  /** What the operator may yet have to do. */
  note?: string;
}

/** A URL, or a host with or without a port. */
function readServer(given: string): string | Stop {
  const parts = SERVER.exec(isIP(given) === 6 ? `[${given}]` : given)?.groups;
  const host = hostOf(parts?.host ?? '');
  const port = Number(parts?.port ?? (parts?.scheme ? HTTPS_PORT : API_PORT));
  if (host && port >= 1 && port <= 65535) return httpsUrl(host, port);
  return refuse({
    option: 'server',
    value: given.includes('@') ? undefined : given,
    rule: 'a server is a host name or an address, with https:// and a port if need be, and no user or path',
    remedy: 'give one such as https://k8s.example.org:6443',
  });
}

function reachNote(
  application: string,
  settings: Settings | undefined,
  server: string,
  own: string,
): string | undefined {
  if (server === httpsUrl(own, API_PORT)) {
    return `from outside the cluster's network, first run: juju expose ${application} --to-cidrs <your range>`;
  }
  const isInternal = settings?.plane.loadBalancers.length === 0 && !settings.balancers.external;
  return isInternal ? `this is the internal load balancer; from outside its network, give server=${own}` : undefined;
}

/** How a client finds and checks the API server. `given` is the action's `server`. */
export function serverAddressOf(context: ActionContext, given: string): ServerAddress | Stop {
  const { facts, state, machine, unit } = context;
  const settings = ownSettings(context.settings);
  const own = state.publicAddress ?? facts.host.ingressAddress;
  if (own === undefined) return blocked('the cluster is not set up yet; see juju status');
  const isChosen = given.trim() !== '';
  const server = isChosen ? readServer(given.trim()) : apiEndpoint(settings, own, 'external');
  if (isStop(server)) return server;

  const host = new URL(server).hostname.replace(/^\[|\]$/g, '');
  const note = isChosen ? undefined : reachNote(unit.application, settings, server, own);
  const certificate = machine.readFile(PATHS.serverCertificate);
  if (certificate === undefined || isValidFor(certificate, host)) return { server, note };
  const missing = `${host} is not in the API server's certificate`;
  // A related balancer may end TLS with a certificate of its own, which would not have the common name.
  if (host !== own && facts.balancers.length > 0) {
    return { server, note: `${missing}; unless the load balancer shows one for it, add it to extra_sans` };
  }
  const instead = `${missing}, so this kubeconfig has tls-server-name; to do without, add it to extra_sans`;
  return { server, serverName: COMMON_NAME, note: note ? `${note}; ${instead}` : instead };
}

export function getKubeconfig(context: ActionContext, params: { server: string }): ActionResults | Stop {
  const { identity } = context.facts;
  if (!identity) return blocked('the cluster is not set up yet; see juju status');
  const address = serverAddressOf(context, params.server);
  if (isStop(address)) return address;
  const text = kubeconfig({ ...accessOf(identity, ADMIN), ...address });
  return { kubeconfig: JSON.stringify(JSON.parse(text)), note: address.note };
}

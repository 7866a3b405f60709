// Certificates from a related CA. Those on the machine stay in use whenever the relation offers nothing usable.
import { digest, type Context, type Step } from 'charmkit';
import { answerTo, wireName, type CertificatesRelation } from '../../interfaces/tls-certificates.js';
import { PATHS } from '../../kubernetes/paths.js';
import type { KeyPair } from '../../kubernetes/pki.js';
import { authorityId, isInDate, isIssuedBy, namesMissingFrom, readPair } from '../../kubernetes/trust.js';
import { preparation, type Part } from '../parts.js';
import type { Related } from './declaration.js';
import { notRelated, unusable, type Notice } from './messages.js';

export interface AuthorityFacts {
  relation?: CertificatesRelation;
  /** Undefined until the CA that the cluster trusts is known here. */
  ca?: string;
  /** Valid server certificates from that CA: those in the relation first, then the one on the machine. */
  servers: KeyPair[];
  installed?: KeyPair;
  client?: KeyPair;
  /** The common name that `client` is asked for by. */
  clientName?: string;
  blocked?: string;
  /** A digest of all options. It makes the request step run again when a change of names is taken back. */
  configStamp: string;
}

/** `trusted` is the id of the cluster's CA, once it has one. */
export function observeAuthority(
  context: Context<Related>,
  relation: CertificatesRelation | undefined,
  trusted: string | undefined,
  clientName?: string,
): AuthorityFacts {
  const { machine, unit } = context;
  const bags = relation?.units.filter(({ data }) => data.ca !== undefined) ?? [];
  const wanted = trusted ?? bags.map(({ data }) => authorityId(data.ca)).find(Boolean);
  const isTrusted = (ca: string | undefined): boolean => wanted !== undefined && authorityId(ca) === wanted;
  const offers = bags.filter(({ data }) => isTrusted(data.ca));
  const ca = offers[0]?.data.ca ?? [machine.readFile(PATHS.ca)].find(isTrusted);

  // The Python requirer merges the units' bags, so one unit may hold the CA and its chain, and another the answer.
  const answering = [...offers, ...(relation?.units.filter(({ data }) => ca && data.ca === undefined) ?? [])];
  const chain = answering.find(({ data }) => data.chain)?.data.chain ?? '';
  const answers = answering.map(({ raw }) => answerTo(unit.name, { chain, ...raw }));
  const offeredServers = answers.flatMap(({ server }) => server ?? []);
  const offeredClients = answers.flatMap(({ clients }) => clients.get(clientName ?? '') ?? []);
  const offered = [...offeredServers, ...offeredClients];
  for (const { key } of offered) context.conceal(key);
  const valid = (...pairs: (KeyPair | undefined)[]): KeyPair[] =>
    pairs.flatMap((pair) => (pair && ca && isIssuedBy(ca, pair) ? pair : []));

  function objection(): string | undefined {
    if (!relation) return notRelated('the CA', unit.application, 'certificates', 'easyrsa');
    const other = relation.application;
    if (bags.length > 0 && offers.length === 0) {
      if (!bags.some(({ data }) => authorityId(data.ca))) return unusable(other, 'ca is not a certificate');
      return `${other} offers another CA than this cluster's, which no Node or pod would trust; relate the original CA`;
    }
    const mismatch = valid(...offered).length < offered.length && 'a certificate does not fit its key or its CA';
    const problem = answers.find((answer) => answer.problem)?.problem ?? mismatch;
    return problem ? unusable(other, problem) : undefined;
  }

  const installed = valid(readPair(machine, PATHS.serverCertificate, PATHS.serverKey));
  // A certificate that is not valid yet does not take the place of one that is.
  const isCurrent = ({ certificate }: KeyPair): number => Number(isInDate(certificate, machine.now()));
  const currentFirst = (pairs: KeyPair[]): KeyPair[] => pairs.toSorted((a, b) => isCurrent(b) - isCurrent(a));
  return {
    relation,
    ca,
    servers: currentFirst([...valid(...offeredServers), ...installed]),
    installed: installed[0],
    client: currentFirst(valid(...offeredClients, readPair(machine, PATHS.clientCertificate, PATHS.clientKey)))[0],
    clientName,
    blocked: objection(),
    configStamp: digest(context.config),
  };
}

export function authorityNotice({ relation, ca, blocked }: AuthorityFacts): Notice {
  return {
    blocked: blocked ? [blocked] : [],
    waiting: ca ? [] : [`waiting for ${relation?.application ?? 'another charm'} to send the CA`],
  };
}

type RequestView = Pick<Context<Related>, 'unit' | 'model' | 'state'>;

/**
 * Only the plan of the applied settings is published. So a step that runs ahead of a change stores the new names in
 * `state`, and the request is made from there.
 */
function requestPart(
  { unit, model, state }: RequestView,
  facts: AuthorityFacts,
  own: string[],
  address: string,
): Part<Related> {
  const { relation, clientName } = facts;
  if (!relation) return {};
  const sent = relation.own.data;
  const note: Step<Related> = {
    name: 'request-certificates',
    inputs: [own, facts.configStamp],
    when: 'ahead',
    async run(context) {
      const inherited = context.state.certificateNames?.inherited ?? sent.sans?.filter((name) => !own.includes(name));
      context.setState({ certificateNames: { own, inherited: inherited ?? [] } });
    },
  };
  const names = state.certificateNames;
  if (!names) return preparation({ steps: [note] });
  const request = {
    unit_name: wireName(unit.name),
    common_name: sent.common_name ?? address,
    certificate_name: sent.certificate_name ?? digest([model.uuid, unit.name]),
    sans: [...new Set([...names.own, ...names.inherited])].sort(),
    client_cert_requests: clientName ? { [clientName]: { sans: null } } : sent.client_cert_requests,
  };
  return preparation({ steps: [note], publish: [relation.publish({ unit: request })] });
}

export interface ServerNeed {
  address: string;
  names: string[];
  /** The names are those of the applied settings. A certificate that lacks some is then better than none. */
  isApplied: boolean;
}

/** Asks for a server certificate, and gives one that has the names. An old one stays in the bag until it is replaced. */
export function relatedServer(
  view: RequestView,
  facts: AuthorityFacts,
  { address, names, isApplied }: ServerNeed,
): { part: Part<Related>; server?: KeyPair } {
  const part = requestPart(view, facts, names, address);
  const server = facts.servers.find(({ certificate }) => namesMissingFrom(certificate, names).length === 0);
  if (server) return { part, server };
  const current = facts.servers[0];
  const missing = current ? ` for ${namesMissingFrom(current.certificate, names).slice(0, 3).join(', ')}` : '';
  const waiting = [`waiting for ${facts.relation?.application ?? 'the CA'} to issue a certificate${missing}`];
  return { part: { ...part, waiting }, server: isApplied ? facts.installed : undefined };
}

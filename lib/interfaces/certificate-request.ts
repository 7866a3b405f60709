// A unit's own certificate: its key, its request, its files and its renewal.
import { isIP } from 'node:net';
import { domainToASCII } from 'node:url';
import { digest, machineRecord, type Bag, type FilePlan, type Machine } from '../index.js';
import { checkAnswer } from './certificate-check.js';
import { joinParts, type PartContext, type PartPlan, type RelationAs } from './part.js';
import { isSamePem, type tlsCertificates } from './tls-certificates.js';

const DAY_SECONDS = 86_400;
const HOST_NAME = /^(?=.{1,253}$)(\*\.)?([\w-]{1,63}\.)*[\w-]{1,63}$/;
/** X.509 allows no longer one. */
const MAX_COMMON_NAME = 64;

export interface CertificateRequest {
  /** Where `certificate.pem`, `key.pem` and `ca.pem` go. */
  directory: string;
  /** As for a planned file. */
  owner?: string;
  /** Host names and addresses. Nothing is asked while one is undefined. Default: the endpoint's addresses. */
  names?: readonly (string | undefined)[];
  /** Default: the first host name, or else the unit's name. */
  commonName?: string;
  /** How long `ca.pem` keeps a CA that was replaced, for the units that have not had their turn. Default: a day. */
  formerCaSeconds?: number;
}

export interface UnitCertificate {
  /** The texts of the three files. Undefined without a relation, and until a good certificate has come. */
  pem?: Record<'certificate' | 'key' | 'ca', string>;
  paths: Record<'certificate' | 'key' | 'ca', string>;
  /** The paths of those that are planned, for a service's `files` or `reloadOn`. */
  files: string[];
  plan: PartPlan;
}

/** `purpose` is a digest of the relation and the names. */
type Request = { purpose: string; key: string; csr: string; madeAt: number };

/** What is on the machine. The certificate in use keeps its own key, so it serves on while a new request waits. */
interface Stored {
  request?: Request;
  inUse?: { answer: string; csr: string; key: string; certificate: string; renewAt: number; validTo: number };
  /** It outlasts the relation, so that a move to another provider is a change of CA like any other. */
  ca?: string;
  former?: { ca: string; until: number };
}

type Subject = { commonName: string; names: string[] };

interface Situation {
  relation: RelationAs<typeof tlsCertificates, 'requirer'>;
  stored: Stored;
  now: number;
  formerCaSeconds: number;
  /** A step that stores something else. */
  storing(change: string, inputs: unknown, make: () => Stored | Promise<Stored>): PartPlan;
}

function subjectOf(given: readonly string[], unit: string, commonName: string | undefined): Subject | string {
  const tidy = (name: string): string => (isIP(name) ? name : domainToASCII(name.replace(/\.$/, '')));
  const names = given.map((name) => tidy(name.trim()));
  const bad = names.findIndex((name) => !isIP(name) && !HOST_NAME.test(name));
  if (bad >= 0)
    return `a certificate cannot have the name ${JSON.stringify(given[bad])}; give a host name or an address`;
  const host = names.find((name) => !isIP(name) && name.length <= MAX_COMMON_NAME);
  return {
    commonName: (commonName ?? host ?? unit.replace('/', '-')).slice(0, MAX_COMMON_NAME),
    names: [...new Set(names)].sort(),
  };
}

/** `update-status` comes at least hourly, so a later time needs no wake-up yet. */
function wakeAt(time: number | undefined, now: number): PartPlan {
  const seconds = Math.ceil(((time ?? 0) - now) / 1000);
  return seconds > 0 && seconds <= DAY_SECONDS ? { wakeAfter: seconds } : {};
}

type Issued = NonNullable<Bag<typeof tlsCertificates.provider, 'app'>['certificates']>[number];

const purposeOf = ({ relation }: Situation, subject: Subject): string => digest([relation.id, subject]);

function askAnew(situation: Situation, subject: Subject): PartPlan {
  const { stored, now, storing } = situation;
  const purpose = purposeOf(situation, subject);
  return storing('request', [purpose, stored.request?.csr], async () => {
    const { newRequest } = await import('./signing.js');
    return { ...stored, request: { purpose, madeAt: now, ...(await newRequest(subject.commonName, subject.names)) } };
  });
}

function accept(situation: Situation, answer: Issued, { key, madeAt }: Request, subject: Subject): PartPlan {
  const { relation, stored, now, formerCaSeconds, storing } = situation;
  const checked = checkAnswer(answer, key, subject.names);
  const refused = (fault: string): PartPlan => ({
    blocked: [`the certificate from ${relation.application} ${fault}; have it issue another, or relate it anew`],
  });
  if (typeof checked === 'string') return refused(checked);
  const { certificate, ca, validFrom, validTo } = checked;
  // One that ran out while this unit was away is no fault of the provider's.
  if (validTo <= now) return validTo > madeAt ? askAnew(situation, subject) : refused('has expired');
  if (validFrom > now + DAY_SECONDS * 1000) return refused(`is not valid before ${new Date(validFrom).toISOString()}`);
  if (validFrom > now) return wakeAt(validFrom, now);

  // This counts from now and not from its start, so that a provider which backdates is not asked in a loop.
  const renewAt = now + Math.max(((validTo - now) * 2) / 3, 60_000);
  const inUse = { answer: digest(answer), csr: answer.certificate_signing_request, key, certificate, renewAt, validTo };
  const former = stored.ca && stored.ca !== ca ? { ca: stored.ca, until: now + formerCaSeconds * 1000 } : stored.former;
  return storing('accept', inUse.answer, () => ({ ...stored, inUse, ca, former }));
}

/** Makes a request, or takes its answer, or has nothing to do. */
function advance(situation: Situation, subject: Subject): PartPlan {
  const { relation, stored, now } = situation;
  const { request, inUse } = stored;
  const { certificates = [], request_errors: errors = [] } = relation.app.data;
  const isForUs = (csr: string): boolean => request !== undefined && isSamePem(csr, request.csr);
  const answers = certificates.filter((each) => isForUs(each.certificate_signing_request));
  const answer = answers.findLast(({ revoked }) => !revoked);
  const isRevoked = answers.length > 0 && !answer;
  const isSpent = inUse !== undefined && isForUs(inUse.csr) && (inUse.renewAt <= now || isRevoked);

  if (request?.purpose !== purposeOf(situation, subject) || isSpent) return askAnew(situation, subject);

  const refusal = errors.find(({ csr }) => isForUs(csr))?.error.message;
  const unit = { certificate_signing_requests: [{ certificate_signing_request: request.csr, ca: false }] };
  return joinParts([
    { publish: [relation.publish({ unit })] },
    refusal === undefined ? {} : { blocked: [`${relation.application} gives no certificate: ${refusal}`] },
    answer && digest(answer) !== inUse?.answer ? accept(situation, answer, request, subject) : {},
  ]);
}

function stateOf({ relation, stored: { inUse, former }, now }: Situation): PartPlan {
  if (!inUse) return { waiting: [`waiting for a certificate from ${relation.application}`] };
  if (inUse.validTo <= now)
    return { blocked: [`the certificate has expired; see why ${relation.application} gives no other`] };
  return joinParts([inUse.renewAt, inUse.validTo, former?.until].map((time) => wakeAt(time, now)));
}

/**
 * Gets this unit a certificate, and keeps it fresh. Call it in `observe`, and put its `plan` in the charm's.
 *
 * The key never leaves the machine. A new key is made after two thirds of a certificate's life, for other names, and
 * after a revocation. The files change only when a good certificate has come, and then in a turn.
 *
 * @example
 * observe: (context) => ({ tls: requestCertificate(context, 'certificates', { directory: '/etc/site/tls' }) }),
 * plan: ({ facts: { tls } }) => combine(tls.plan, { services: [{ name: 'site', files: tls.files }] }),
 */
export function requestCertificate<E extends string>(
  context: PartContext<E, RelationAs<typeof tlsCertificates, 'requirer'>>,
  endpoint: E,
  options: CertificateRequest,
): UnitCertificate {
  const { directory, owner, commonName, formerCaSeconds = DAY_SECONDS } = options;
  const paths = { certificate: `${directory}/certificate.pem`, key: `${directory}/key.pem`, ca: `${directory}/ca.pem` };
  const record = machineRecord<Stored>(`/var/lib/charmkit/${context.unit.name.replace('/', '-')}/${endpoint}.tls.json`);
  const stored = record.read(context.machine) ?? {};
  const storing: Situation['storing'] = (change, inputs, make) => {
    const run = async ({ machine }: { machine: Machine }): Promise<void> => record.write(machine, await make());
    return { steps: [{ name: `${endpoint}-${change}`, inputs, run }] };
  };

  const [relation] = context.relations[endpoint];
  if (!relation) {
    return { paths, files: [], plan: stored.request ? storing('forget', null, () => ({ ca: stored.ca })) : {} };
  }
  const now = context.machine.now();
  const situation = { relation, stored, now, formerCaSeconds, storing };

  function progress(): PartPlan {
    const network = options.names ? undefined : context.binding(endpoint);
    const names = options.names ?? [network?.address, network?.ingressAddress];
    if (names.length === 0) return { blocked: ['a certificate needs a name; give it a host name or an address'] };
    if (!names.every((name) => name !== undefined)) return {};
    const subject = subjectOf(names, context.unit.name, commonName);
    return typeof subject === 'string' ? { blocked: [subject] } : advance(situation, subject);
  }

  const { inUse, ca = '', former } = stored;
  const trusted = former && former.until > now ? ca + former.ca : ca;
  const pem = inUse && { certificate: inUse.certificate, key: inUse.key, ca: trusted };
  const files: FilePlan[] = pem
    ? [
        { path: paths.certificate, content: pem.certificate, owner },
        { path: paths.key, content: pem.key, owner, secret: true },
        { path: paths.ca, content: pem.ca, owner },
      ]
    : [];
  const plan = joinParts([{ files, blocked: relation.app.problems }, progress(), stateOf(situation)]);
  return { pem, paths, files: files.map(({ path }) => path), plan };
}

import { blocked, isStop, type ActionResults, type HandlerContext, type Stop } from 'charmkit';
import { keyName } from '../../../shared/kubernetes/encryption.js';
import { RELATED_ETCD } from '../backup/actions.js';
import { stampOf } from '../backup/stamp.js';
import type { ControlPlane } from '../declaration.js';
import { siteOf, tlsOnMachine } from '../etcd/client.js';
import type { Facts } from '../facts.js';
import type { ClusterIdentity } from '../identity.js';
import { stayingUnits } from '../peers.js';
import { heldKeys } from '../rotation/credentials.js';
import type { Settings } from '../settings.js';
import type { Target } from './fitness.js';
import { snapshotSource, survivorSource, type Source } from './source.js';
import { keptDataOf, type Restore } from './state.js';

type ActionContext = HandlerContext<ControlPlane, Facts, Settings>;

/** The revision follows the clock at a pace that no cluster writes at, so it passes even those of a lost model. */
const REVISIONS_PER_MS = 10;
/** For a clock that has gone back since the last restore. */
const LEAST_ADVANCE = 1e9;

function targetOf(context: ActionContext, settings: Settings, identity: ClusterIdentity): Target {
  const hasOwnKeys = settings.apiFlags.edits.some(({ name, value }) => name === 'encryption-provider-config' && value);
  const names = [...(identity.encryptionConfig ?? '').matchAll(/name"?:\s*"?([^\s",]+)/g)].map(([, name = '']) => name);
  return {
    stamp: stampOf(context, settings),
    authority: identity.ca.key ? identity.ca.certificate : undefined,
    encryptionKeys: hasOwnKeys ? undefined : [...names, ...heldKeys(identity.content).map(keyName)],
  };
}

function chooseSource(context: ActionContext, given: string | undefined, keep: boolean): Promise<Source | Stop> | Stop {
  const { appState, facts, settings, machine, unit } = context;
  if (!settings || !facts.identity) return blocked('the cluster is not set up yet; see juju status');
  const founder = appState.restore?.open?.founder;
  if (given === undefined && founder !== undefined) {
    const remedy = `if ${founder} cannot finish it, give snapshot=PATH, or remove that unit with --force`;
    return blocked(`a restore is under way; ${remedy}`);
  }
  if (given === undefined) return survivorSource(siteOf(context, tlsOnMachine(machine)));
  if (!stayingUnits(context).includes(unit.name))
    return blocked('the leader is being removed; remove it with --force, and run this on the next one');
  if (appState.serviceRange?.change) {
    const remedy = 'let it end first; if etcd has no quorum, run restore with no snapshot';
    return blocked(`the service range is being changed; ${remedy}`);
  }
  const target = targetOf(context, settings, facts.identity);
  return snapshotSource(context, given, { place: facts.backup.place, target, keep });
}

function nextRestore(last: Restore | undefined, { founder, file }: Source, now: number): Restore {
  return {
    number: (last?.number ?? 0) + 1,
    date: new Date(now).toISOString().replace(/[-:]|\.\d+/g, ''),
    revision: Math.max(Math.floor(now) * REVISIONS_PER_MS, (last?.revision ?? 0) + LEAST_ADVANCE),
    open: { founder, file },
    done: last?.done,
  };
}

function stepsOf({ founder, file, silent = [], encryptionKeys = [] }: Source, identity?: ClusterIdentity): string {
  const borrowed = heldKeys(identity?.content ?? {})
    .filter((key) => !identity?.encryptionKeys.includes(key))
    .map(keyName)
    .filter((name) => encryptionKeys.includes(name));
  const borrowing =
    `give the API servers the retired ${borrowed.join(', ')} until the Secrets are rewritten; the API is down until ` +
    'one has had its turn, so resume a paused rollout, and remove lost units with --force';
  const steps = [
    'stop etcd and the control plane on every unit; the API is down, and pods keep running',
    `start a new etcd on ${founder}; ${file ? 'all that was written after the snapshot' : 'a write that had not reached it'} is lost`,
    'set the data of each unit aside in /var/lib/etcd, and have the other units join',
    ...(silent.length > 0
      ? [`go on without ${silent.join(', ')}; keep those machines off, or let them join later`]
      : []),
    "restart the control plane, and then the workers' kubelets and proxies in turns",
    ...(borrowed.length > 0 ? [borrowing] : []),
  ];
  return steps.map((step, index) => `${index + 1}. ${step}`).join('\n');
}

export async function restore(
  context: ActionContext,
  { snapshot, confirm }: { snapshot?: string; confirm: boolean },
): Promise<ActionResults | Stop> {
  const { unit, facts, appState } = context;
  if (facts.providers.store) return RELATED_ETCD;
  if (!unit.leader) return blocked(`run it on the leader: juju run ${unit.application}/leader restore`);
  const source = await chooseSource(context, snapshot?.trim(), confirm);
  if (isStop(source)) return source;
  const overview = { source: source.description, steps: stepsOf(source, facts.identity) };
  if (!confirm) return { ...overview, result: 'nothing has changed; run it again with confirm=true to restore' };
  const order = nextRestore(appState.restore, source, facts.now);
  context.setAppState({ restore: order });
  return { ...overview, 'replaced-data': keptDataOf(order), result: 'the restore has begun; follow it in juju status' };
}

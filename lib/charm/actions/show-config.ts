import type { AnyPlan } from '../../plan/plan.js';
import { turnSourceOf } from '../../rollout/follower.js';
import { generationOf } from '../../rollout/protocol.js';
import { describeChange, describeDelta } from '../../workload/diff.js';
import { findDrift } from '../../workload/drift.js';
import type { StoredSettings } from '../../workload/journal-format.js';
import { hideSecretLines } from '../../workload/redact.js';
import { labelOf } from '../../workload/resources.js';
import { contextsOf } from '../contexts.js';
import type { ActionResults } from '../definition.js';
import { participantOf } from '../participant.js';
import type { Session } from '../session.js';
import { takeSurvey } from '../survey.js';

async function runningServices({ machine, workload: { journal } }: Session, plan: AnyPlan): Promise<string> {
  const lines: string[] = [];
  for (const [name, record] of Object.entries(journal.record.services)) {
    const { running } = await machine.serviceState(name);
    const trouble = running
      ? await plan.services?.find((service) => service.name === name)?.health?.(machine)
      : undefined;
    const current = record.digest === journal.inputsDigest(record.inputs) ? 'the written config' : 'an older config';
    lines.push(
      `${name}: ${running ? `running ${current}, ${trouble === undefined ? 'healthy' : `unhealthy: ${trouble}`}` : 'not running'}`,
    );
  }
  return lines.join('\n') || 'no services';
}

export async function showConfig(session: Session): Promise<ActionResults> {
  const { workload } = session;
  const { journal } = workload;
  const { wanted, stop, planFor } = await takeSurvey(session, contextsOf(session));
  const { applied } = journal.record;
  const plan = applied ? planFor(applied) : {};
  const ledger = turnSourceOf(participantOf(session))?.ledger;
  const describe = (settings: StoredSettings | undefined): ActionResults => ({
    hash: settings?.id,
    generation: generationOf(ledger, settings?.id),
    settings: settings && hideSecretLines(JSON.stringify(settings.value, null, 2)),
  });

  const resources = workload.resources(plan);
  const drift: string[] = [];
  for (const [key, found] of await findDrift(workload)) {
    drift.push(await describeChange(key, resources[key], found, journal.record.resources[key]?.secret));
  }
  const written = Object.entries(journal.record.resources).map(
    ([key, { digest, secret }]) => `${labelOf(key)}: ${secret === true ? 'secret' : digest}`,
  );
  return {
    wanted: {
      ...describe(wanted),
      [stop?.kind === 'waiting' ? 'waiting' : 'refused']: stop?.message,
      pending: wanted && (await describeDelta(session.workload, workload.delta(planFor(wanted)))),
    },
    written: { ...describe(applied), files: written.join('\n') || 'none' },
    running: await runningServices(session, plan),
    drift: drift.join('\n') || 'none',
  };
}

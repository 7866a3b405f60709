// The end of every pass: the unit reports, a leader gives the next turns, and both work out their statuses.
import { summariseClients, watchedClients } from './clients.js';
import { lead } from './leader.js';
import { rolloutMetrics } from './metrics.js';
import type { Participant } from './participant.js';
import { addSummaries } from './progress.js';
import { generationOf } from './protocol.js';
import { receiptOf, reportOf, sendReports, stopsOf, type Standing } from './report.js';
import { applicationStatus, unitStatus, type Status, type StatusInput } from './status.js';

interface Outcome {
  unit: Status;
  application?: Status;
  /** The id that all the application's units have, as far as this one knows. */
  agreed?: string;
  /** In Prometheus's text format. */
  metrics: string;
}

export function exchange(self: Participant, standing: Standing): Outcome {
  const { plan, intent, orders, source, journal } = standing;
  const report = reportOf(self, standing);
  const led = source && self.isLeader() ? lead(self, { source, report, orders, intent, journal }) : [];
  const ledger = led[0]?.ledger ?? source?.ledger;
  sendReports(self, source, report, receiptOf(standing, report, led));

  const watching = self.hasRole('watches');
  const clients = watchedClients(self, plan);
  const summaries = clients.length > 0 ? [summariseClients(clients)] : [];
  // A charm that only passes settings on counts its clients, and not itself.
  if (!watching || plan.services?.length) summaries.push(...led.map(({ summary }) => summary));

  const stops = stopsOf(self, standing);
  for (const { retrySeconds } of stops) self.wake(retrySeconds);
  const input: StatusInput = {
    report,
    stops,
    hold: ledger?.hold,
    message: [plan.message, standing.notice].filter(Boolean).join('; '),
    appStatus: plan.appStatus,
    generation: watching ? undefined : generationOf(ledger, report.applied),
    summary: summaries.length > 0 ? addSummaries(summaries) : undefined,
    watching,
  };
  const unit = unitStatus(input);
  const application = self.isLeader() ? applicationStatus(input, unit) : undefined;
  return { unit, application, agreed: ledger?.agreed, metrics: rolloutMetrics(input, unit) };
}

// The state of a unit's rollout, in Prometheus's text format.
import type { Status, StatusInput } from './status.js';

/** A unit's own failure counts as a halt too, since there is a hold only while another unit waits for a turn. */
export function rolloutMetrics({ report, hold, summary }: StatusInput, status: Status): string {
  const causes = [hold?.cause, summary?.hold?.cause];
  const hasFailed = (report.failed ?? report.failedRepair ?? report.harmed) !== undefined;
  const gauges: [name: string, help: string, isSo: boolean][] = [
    ['rollout_halted', 'A change or a repair has failed, and is held back.', hasFailed || causes.includes('halted')],
    ['rollout_stuck', 'The rollout waits for a unit that is silent or down.', causes.includes('stuck')],
    ['rollout_paused', 'An operator has paused the rollout.', report.pausedBy !== undefined],
    ['unit_blocked', 'The unit needs an operator.', status.name === 'blocked'],
  ];
  const lines = gauges.flatMap(([name, help, isSo]) => [
    `# HELP charmkit_${name} ${help}`,
    `# TYPE charmkit_${name} gauge`,
    `charmkit_${name} ${Number(isSo)}`,
  ]);
  return `${lines.join('\n')}\n`;
}

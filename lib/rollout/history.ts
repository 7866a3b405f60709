import type { Generation, Halt, Ledger, Report } from './protocol.js';

const GENERATIONS_KEPT = 10;

/** The newest generation, which is made anew unless it already has this id. */
function current(ledger: Ledger, id: string, date: number): Generation {
  const latest = ledger.history.at(-1);
  if (latest?.id === id) return latest;
  if (latest?.outcome === 'rolling out') latest.outcome = 'superseded';
  const generation: Generation = { number: (latest?.number ?? 0) + 1, id, at: date, outcome: 'rolling out' };
  // The agreed generation is kept however old it is, because units that still run it show its number.
  const agreed = ledger.history.findLast((each) => each.id === ledger.agreed);
  const kept = ledger.history.filter(
    (each, index) => each === agreed || index > ledger.history.length - GENERATIONS_KEPT,
  );
  ledger.history = [...kept, generation];
  return generation;
}

export function recordStart(ledger: Ledger, id: string, date: number): void {
  Object.assign(current(ledger, id, date), { outcome: 'rolling out', note: undefined });
}

export function recordHalt(ledger: Ledger, { id, unit, reason }: Halt, date: number): void {
  Object.assign(current(ledger, id, date), { outcome: 'halted', note: `${unit}: ${reason}` });
}

/** Notes the id that all installed units have applied, if there is one. */
export function recordAgreement(ledger: Ledger, reports: Report[], date: number): void {
  const installed = reports.filter((report) => report.installed);
  const id = installed[0]?.applied;
  if (id === undefined) {
    delete ledger.agreed;
    return;
  }
  if (installed.some(({ applied, harmed }) => applied !== id || harmed)) return;
  // While a change is wanted and not yet on any unit, the old settings are no new generation.
  if (ledger.agreed === id && installed.some(({ wanted }) => wanted !== id)) return;
  const latest = ledger.history.at(-1);
  if (ledger.agreed === id && latest?.id !== id && latest?.outcome === 'halted') return;
  Object.assign(current(ledger, id, date), { outcome: 'applied', note: undefined });
  ledger.agreed = id;
}

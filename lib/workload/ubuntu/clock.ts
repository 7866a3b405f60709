import { MachineError, RUNTIME_DIRECTORY } from '../../plan/machine.js';
import { files } from './files.js';

/** Holds the wall clock minus the time since the boot. It is measured once a boot, so that all hooks add the same. */
const OFFSET_PATH = `${RUNTIME_DIRECTORY}/clock-offset`;

const sinceBoot = (): number => Number(process.hrtime.bigint() / 1_000_000n);

function offsetOfThisBoot(): number {
  const stored = Number(files.readFile(OFFSET_PATH));
  if (stored) return stored;
  const measured = Date.now() - sinceBoot();
  try {
    files.writeFile(OFFSET_PATH, String(measured), 0o644);
  } catch (error) {
    // The offset then holds for this hook alone.
    if (!(error instanceof MachineError)) throw error;
  }
  return measured;
}

let offset: number | undefined;

export const monotonic = (): number => (offset ??= offsetOfThisBoot()) + sinceBoot();

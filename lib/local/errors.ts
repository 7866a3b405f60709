/** A refusal to show the operator as `ERROR <message>`. */
export class CommandError extends Error {
  override name = 'CommandError';
}

/** A mistake in the command line itself, for which Juju exits with 2. */
export class UsageError extends CommandError {
  override name = 'UsageError';
}

/** A command on a machine has failed and has printed its own reason. Its exit code becomes ours. */
export class RemoteExit extends Error {
  constructor(readonly exitCode: number) {
    super(`exit status ${exitCode}`);
  }
}

export function messageOf(error: unknown): string {
  return isRecord(error) && typeof error.message === 'string' ? error.message : String(error);
}

/** The code of a failed system call, such as `ENOENT`. */
export function codeOf(error: unknown): unknown {
  return isRecord(error) ? error.code : undefined;
}

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

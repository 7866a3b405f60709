/** The packer's input is wrong. The message says how to put it right, so no stack is shown. */
export class PackError extends Error {
  override name = 'PackError';
}

/** Says which charm a refusal is about. */
export async function inFolder<T>(folder: string, work: () => Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (cause) {
    throw cause instanceof PackError ? new PackError(`${folder}: ${cause.message}`, { cause }) : cause;
  }
}

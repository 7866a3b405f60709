/**
 * `missing` and `forbidden` are Azure's verdicts on one resource, and the second says nothing about existence.
 * `rejected` is a refused login. `unavailable` and `unfinished` pass by themselves.
 */
export type FailureKind = 'missing' | 'forbidden' | 'rejected' | 'invalid' | 'unavailable' | 'unfinished';

export class AzureFailure extends Error {
  override name = 'AzureFailure';

  constructor(
    readonly kind: FailureKind,
    message: string,
    readonly details: { code?: string; retrySeconds?: number; remedy?: string } = {},
  ) {
    super(message);
  }
}

/** Gives an Azure failure as a value. Anything else is a bug, and is thrown on. */
export async function attempt<T>(work: () => Promise<T>): Promise<T | AzureFailure> {
  try {
    return await work();
  } catch (error) {
    if (error instanceof AzureFailure) return error;
    throw error;
  }
}

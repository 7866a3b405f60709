import { format } from 'node:util';

type Body<Args extends unknown[]> = (...args: Args) => unknown;

/**
 * One named part of a test that tells a story, in which each part starts from what the last one left.
 * A failure ends the test and names the part. Parts that need nothing from each other should be separate tests.
 */
export async function step(name: string, body: Body<[]>): Promise<void> {
  try {
    await body();
  } catch (error) {
    // Jest prints the stack, which begins with its own copy of the message.
    for (const field of ['message', 'stack']) error[field] = `In the step "${name}":\n\n${error[field]}`;
    throw error;
  }
}

/** A step for each row, in order. As in `test.each`, the row fills in the name's `%s` and `%j`. */
step.each =
  <Row extends unknown[]>(rows: readonly Row[]) =>
  async (name: string, body: Body<Row>): Promise<void> => {
    const placeholders = name.match(/%[sj]/g)?.length ?? 0;
    for (const row of rows) await step(format(name, ...row.slice(0, placeholders)), () => body(...row));
  };

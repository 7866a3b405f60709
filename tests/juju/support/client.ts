import { execa } from 'execa';
import { JUJU_LOCAL, ROOT, useController } from '../../e2e/support/controller.js';

export interface Outcome {
  exitCode: number;
  stdout: string;
  stderr: string;
  /** Both streams, in the order in which a terminal would show them. */
  shown: string;
}

export interface CallOptions {
  cwd?: string;
}

/** A Juju command line. */
export class Client {
  constructor(
    private readonly program: string,
    private readonly environment: () => Record<string, string> = () => ({}),
  ) {}

  /** Runs a command, whatever its exit code. */
  async attempt(args: string[], { cwd = ROOT }: CallOptions = {}): Promise<Outcome> {
    const options = { cwd, env: this.environment(), reject: false, stripFinalNewline: false };
    const result = await execa(this.program, args, { ...options, stdin: 'ignore', all: true });
    if (result.exitCode === undefined) throw new Error(`cannot run ${this.program}: ${result.shortMessage}`);
    return { exitCode: result.exitCode, stdout: result.stdout, stderr: result.stderr, shown: result.all };
  }

  /** Runs a command, and throws unless it exits with 0. */
  async run(args: string[], options?: CallOptions): Promise<Outcome> {
    const outcome = await this.attempt(args, options);
    if (outcome.exitCode === 0) return outcome;
    throw new Error(`juju ${args.join(' ').slice(0, 500)} exited with ${outcome.exitCode}\n${outcome.shown}`);
  }
}

/** The client that `$JUJU` names. Without it, a juju-local controller that lasts as long as the test file. */
export function useClient(bootstrapArgs = ['--kubernetes', '1.29']): Client {
  if (process.env.JUJU) return new Client(process.env.JUJU);
  const controller = useController(...bootstrapArgs);
  return new Client(JUJU_LOCAL, () => controller.environment);
}

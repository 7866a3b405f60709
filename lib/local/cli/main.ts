import { codeOf } from '../errors.js';
import { Home } from '../home.js';
import { runCommand } from './program.js';

async function ask(question: string): Promise<string> {
  process.stderr.write(question);
  const { createInterface } = await import('node:readline');
  const lines = createInterface({ input: process.stdin, terminal: false });
  const answer = await lines[Symbol.asyncIterator]().next();
  lines.close();
  return answer.done ? '' : answer.value;
}

// A reader such as `head` may leave early.
process.stdout.on('error', (error) => process.exit(codeOf(error) === 'EPIPE' ? 0 : 1));

process.exitCode = await runCommand(process.argv.slice(2), Home.fromEnvironment(process.env), {
  out: (text) => process.stdout.write(text),
  err: (text) => process.stderr.write(text),
  interactive: process.stdout.isTTY,
  ask,
});

// Pulls an image as the kubelet has it pulled. `ctr pull` would not do: it talks to the registry itself, without the
// daemon's proxy and credentials.
import type { MachineReader } from 'charmkit';

const TIMEOUT_MS = 20_000;
const METHOD = 'http://localhost/runtime.v1.ImageService/PullImage';

/** A protobuf message whose first field has this content, which is shorter than 16 KiB. */
function firstField(content: Buffer): Buffer {
  const { length } = content;
  const size = length < 128 ? [length] : [(length % 128) + 128, length >> 7];
  return Buffer.concat([Buffer.from([0x0a, ...size]), content]);
}

/** The gRPC frame of `PullImageRequest { image: ImageSpec { image } }`. */
function pullRequest(image: string): Buffer {
  const message = firstField(firstField(Buffer.from(image)));
  const header = Buffer.alloc(5);
  header.writeUInt32BE(message.length, 1);
  return Buffer.concat([header, message]);
}

/** Gives the runtime's reason if the pull fails. */
export async function pullImage(machine: MachineReader, socket: string, image: string): Promise<string | undefined> {
  // Ubuntu has no crictl, but Juju puts curl on every machine. A command's input is text, so the frame goes as base64.
  const curl = [
    ...['--silent', '--show-error', '--http2-prior-knowledge', '--noproxy', '*', '--unix-socket', socket],
    ...['--header', 'content-type: application/grpc', '--header', 'te: trailers', '--data-binary', '@-'],
    ...['--max-time', String(TIMEOUT_MS / 1000), '--dump-header', '-', '--output', '/dev/null', METHOD],
  ];
  const { exitCode, stdout, stderr } = await machine.run('sh', ['-c', 'base64 -d | curl "$@"', 'sh', ...curl], {
    input: pullRequest(image).toString('base64'),
  });
  const [, message] = /^grpc-message: *(\S.*)/im.exec(stdout) ?? [];
  if (message === undefined) return exitCode === 0 ? undefined : stderr.trim();
  // Each layer of containerd puts its own words first, so the cause is at the end.
  const cause = message.replace(/^.*failed to resolve reference "[^"]*": /, '');
  return cause.slice(-200);
}

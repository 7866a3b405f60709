import type { ToolResult } from '../../juju/boundary.js';
import { readsStdin, type Run } from '../../model/index.js';
import type { Channel } from '../sockets.js';

/** In Juju the daemon opens a tool's files, so a path to one of the client's own descriptors does not work. */
const CLIENT_DESCRIPTOR = /^\/(dev\/(stdin|fd\/)|proc\/self\/)/;

type FileRead = { problem: string; content: string };

async function fetchFile(client: Channel, path: string): Promise<FileRead> {
  if (CLIENT_DESCRIPTOR.test(path)) return { problem: 'no such file or directory', content: '' };
  client.send('read', path);
  const [problem = '', content = ''] = await client.receive();
  return { problem, content };
}

/**
 * Answers one call of guest/jujuc. Only the client sees the machine's files, and a tool reads its files before it has
 * any effect, so a call that asks for a file is given up, and made again once the client has sent that file.
 */
export async function callHookTool(
  client: Channel,
  current: () => Run,
  tool: string,
  args: string[],
): Promise<ToolResult> {
  let stdin: string | undefined;
  if (readsStdin(tool, args)) {
    client.send('stdin');
    [stdin] = await client.receive();
  }
  const files = new Map<string, FileRead>();
  for (;;) {
    const wanted: string[] = [];
    const result = current().call(tool, args, {
      stdin,
      readFile(path) {
        const file = files.get(path);
        if (!file) wanted.push(path);
        if (!file || file.problem) throw new Error(`open ${path}: ${file?.problem}`);
        return file.content;
      },
      writeFile: (path, content) => client.send('write', path, content),
    });
    if (wanted.length === 0) return result;
    for (const path of wanted) files.set(path, await fetchFile(client, path));
  }
}

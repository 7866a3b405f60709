import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { createServer as createHttpsServer, request } from 'node:https';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { issue, newAuthority, newKey, publicKeyOf } from '../../../../../charms/shared/kubernetes/pki.js';

export async function until(condition) {
  const deadline = Date.now() + 20_000;
  while (!(await condition())) {
    if (Date.now() > deadline) throw new Error(`still not true: ${condition}`);
    await sleep(20);
  }
}

/** A folder, a CA, and the servers and programs of one test file. */
export async function createBench() {
  const folder = mkdtempSync(join(tmpdir(), 'charmkit-programs-'));
  const authority = await newAuthority('test', Date.now());
  const stops = [];

  function write(name, text) {
    const path = join(folder, name);
    writeFileSync(`${path}.new`, text);
    renameSync(`${path}.new`, path);
    return path;
  }

  async function newPair(commonName, names = ['127.0.0.1']) {
    const key = newKey();
    const subject = { commonName, names, usage: ['server'] };
    return { key, cert: await issue(authority, subject, publicKeyOf(key), Date.now()) };
  }

  async function listen(server, host = '127.0.0.1') {
    const sockets = new Set();
    server.on('connection', (socket) => sockets.add(socket.on('error', () => {})));
    await once(server.listen(0, host), 'listening');
    const { port } = server.address();
    const stop = () => {
      sockets.forEach((socket) => socket.destroy());
      return new Promise((resolve) => server.close(resolve));
    };
    stops.push(stop);
    return { port, url: `https://${host}:${port}`, stop };
  }

  const pair = await newPair('server');
  return {
    write,
    newPair,
    listen,
    pair,
    caFile: write('ca.crt', authority.certificate),
    serveHttps: (handler) => listen(createHttpsServer(pair, handler)),

    async freeAddress() {
      const { port, stop } = await listen(createServer());
      await stop();
      return { host: '127.0.0.1', port };
    },

    start(name, configPath) {
      const script = fileURLToPath(
        new URL(`../../../../../dist/charms/shared/kubernetes/programs/${name}.js`, import.meta.url),
      );
      const child = spawn(process.execPath, [script, configPath], { env: {} });
      const program = { log: '', exited: once(child, 'close').then(([code]) => code) };
      child.stderr.on('data', (chunk) => (program.log += chunk));
      stops.push(() => (child.kill(), program.exited));
      return program;
    },

    ask: (port, path, body?) =>
      new Promise((resolve, reject) => {
        const options = { ca: authority.certificate, agent: false, method: body === undefined ? 'GET' : 'POST' };
        request(`https://127.0.0.1:${port}${path}`, options, async (response) => {
          const served = response.socket.getPeerCertificate().subject.CN;
          const chunks = await response.toArray().catch(reject);
          resolve({ status: response.statusCode, body: chunks?.join(''), served });
        })
          .on('error', reject)
          .end(body);
      }),

    stopAll: () => Promise.all(stops.splice(0).map((stop) => stop())),
    remove: () => rmSync(folder, { recursive: true }),
  };
}

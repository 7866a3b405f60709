// A real etcd and kube-apiserver on loopback, with no controller and no Node.
import { spawn, type ChildProcess } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { mkdtempSync, openSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer, type AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { issue, newAuthority, newKey, newServiceAccountKey, publicKeyOf } from '../../charms/shared/kubernetes/pki.js';
import { Transport } from '../../charms/shared/kubernetes/reloader/transport.js';
import { BinaryCache, cacheDirectory, kubernetesEntry, systemEntry } from '../../lib/local/machines/cache.js';

export async function freePort(): Promise<number> {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address() as AddressInfo;
  await once(server.close(), 'close');
  return port;
}

export async function waitFor(what: string, condition: () => unknown, seconds = 120, pauseMs = 20): Promise<void> {
  const deadline = Date.now() + seconds * 1000;
  while (!(await condition())) {
    if (Date.now() > deadline) throw new Error(`timed out after ${seconds} s waiting for ${what}`);
    await sleep(pauseMs);
  }
}

export async function kill(child: ChildProcess): Promise<void> {
  if (child.kill('SIGKILL')) await once(child, 'exit');
}

/** Beside the administrator it knows `user`, who has no rights. */
export async function startApiServer(minor: string, user: string) {
  const cache = new BinaryCache(cacheDirectory());
  const [system, kubernetes] = await Promise.all([cache.ensure(systemEntry()), cache.ensure(kubernetesEntry(minor))]);
  const folder = mkdtempSync(join(tmpdir(), 'charmkit-bench-'));
  const children: ChildProcess[] = [];
  function write(name: string, text: string): string {
    writeFileSync(join(folder, name), text, { mode: 0o600 });
    return join(folder, name);
  }
  const logOf = (command: string): string => join(folder, `${basename(command)}.log`);
  function start(command: string, args: string[]): ChildProcess {
    const child = spawn(command, args, { env: {}, stdio: ['ignore', 'ignore', openSync(logOf(command), 'a')] });
    children.push(child);
    return child;
  }
  async function stop(): Promise<void> {
    await Promise.all(children.map(kill));
    rmSync(folder, { recursive: true });
  }

  const authority = await newAuthority('bench', Date.now());
  const key = newKey();
  const subject = { commonName: 'api', names: ['127.0.0.1'], usage: ['server' as const] };
  const [adminToken, token] = [randomBytes(16).toString('hex'), randomBytes(16).toString('hex')];
  const [etcd, peer, port] = [
    `http://127.0.0.1:${await freePort()}`,
    `http://127.0.0.1:${await freePort()}`,
    await freePort(),
  ];
  const signingKey = write('signing.key', newServiceAccountKey());
  const flags = [
    `--etcd-servers=${etcd}`,
    '--bind-address=127.0.0.1',
    '--advertise-address=127.0.0.1',
    '--endpoint-reconciler-type=none',
    `--secure-port=${port}`,
    `--tls-cert-file=${write('server.crt', await issue(authority, subject, publicKeyOf(key), Date.now()))}`,
    `--tls-private-key-file=${write('server.key', key)}`,
    `--token-auth-file=${write('tokens.csv', `${adminToken},admin,admin,system:masters\n${token},${user},${user}\n`)}`,
    '--authorization-mode=RBAC',
    '--service-cluster-ip-range=10.152.183.0/24',
    '--service-account-issuer=https://kubernetes.default.svc',
    `--service-account-key-file=${signingKey}`,
    `--service-account-signing-key-file=${signingKey}`,
  ];
  start(join(system, 'packages/etcd-server/usr/bin/etcd'), [
    `--data-dir=${join(folder, 'etcd')}`,
    `--listen-client-urls=${etcd}`,
    `--advertise-client-urls=${etcd}`,
    `--listen-peer-urls=${peer}`,
  ]);

  const connection = { server: `https://127.0.0.1:${port}`, caFile: write('ca.crt', authority.certificate) };
  const admin = new Transport(() => ({ ...connection, token: adminToken, listen: { host: '', port: 0 } }));
  let apiServer: ChildProcess | undefined;
  async function restart(): Promise<void> {
    if (apiServer) await kill(apiServer);
    apiServer = start(join(kubernetes, 'bin/kube-apiserver'), flags);
    await waitFor('the API server', async () => (await admin.api.call('GET', '/readyz')).ok);
  }
  const log = (command: string): string => readFileSync(logOf(command), { encoding: 'utf8', flag: 'a+' }).slice(-2000);
  try {
    await restart();
  } catch (error) {
    const said = log('kube-apiserver');
    await stop();
    throw new Error(`the API server did not start:\n${said}`, { cause: error });
  }
  return { admin, access: { ...connection, token }, write, start, restart, log, stop };
}

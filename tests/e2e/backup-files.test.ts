// Snapshots with the real etcd, etcdctl, curl and an S3 server, all on loopback. It needs no Kubernetes.
import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { execa } from 'execa';
import { hash } from 'node:crypto';
import { once } from 'node:events';
import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer, type AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Bucket, placeOf, type Place } from '../../charms/kubernetes-control-plane/src/backup/bucket.js';
import { STAMP_KEY } from '../../charms/shared/kubernetes/etcd-file/contents.js';
import { dataFileIn, EtcdTools } from '../../charms/shared/kubernetes/etcd-file/tools.js';
import { issue, newAuthority, newKey, publicKeyOf } from '../../charms/shared/kubernetes/pki.js';
import { BinaryCache, cacheDirectory, findCondaClient, systemEntry } from '../../lib/local/machines/cache.js';
import { asset } from '../../lib/local/machines/system.js';
import { ubuntuMachine } from '../../lib/workload/ubuntu/machine.js';
import { giveSecret, LEADER, note, notes, PASSPHRASE, succeed } from '../charms/cluster/backups.js';
import { expectWhole, pass } from '../charms/cluster/membership.js';
import { Cluster, CONTROL_PLANE } from '../charms/cluster/support.js';
import { eventually, ROOT } from './support/controller.js';

const KEYS = { accessKey: 'backup-user', secretKey: 'se/cr+et"with\\signs' };
const NO_PROXY = { http: '', https: '', noProxy: '' };
const directory = mkdtempSync(join(tmpdir(), 'backup-test-'));
const children: ReturnType<typeof execa>[] = [];
const programs: Record<string, string> = {};
let endpoint: string;
let secure: { endpoint: string; caChain: string[] };

async function freePorts(count: number): Promise<number[]> {
  const servers = Array.from({ length: count }, () => createServer());
  await Promise.all(servers.map((server) => once(server.listen(0, '127.0.0.1'), 'listening')));
  const ports = servers.map((server) => (server.address() as AddressInfo).port);
  await Promise.all(servers.map((server) => once(server.close(), 'close')));
  return ports;
}

function start(program: string, args: string[]) {
  const child = execa(program, args, { cwd: directory, reject: false, stdio: 'ignore' });
  children.push(child);
  return child;
}

async function startS3(weed: string): Promise<void> {
  const names = ['master', 'volume', 'filer', 's3'].flatMap((name) => [`${name}.port`, `${name}.port.grpc`]);
  names.push('s3.port.https');
  const ports = await freePorts(names.length);
  const [ca, key] = [await newAuthority('storage', Date.now()), newKey()];
  const subject = { commonName: 'storage', names: ['127.0.0.1'], usage: ['server'] as const };
  writeFileSync(join(directory, 's3.crt'), await issue(ca, subject, publicKeyOf(key), Date.now()));
  writeFileSync(join(directory, 's3.key'), key);
  secure = { endpoint: `127.0.0.1:${ports.at(-1)}`, caChain: [ca.certificate] };
  const identities = [{ name: 'backup', credentials: [KEYS], actions: ['Admin', 'Read', 'Write', 'List'] }];
  writeFileSync(join(directory, 's3.json'), JSON.stringify({ identities }));
  mkdirSync(join(directory, 'weed'));
  start(weed, [
    ...[
      'server',
      '-dir=weed',
      '-ip=127.0.0.1',
      '-ip.bind=127.0.0.1',
      '-s3',
      '-s3.config=s3.json',
      '-s3.port.iceberg=0',
    ],
    ...['-master.volumeSizeLimitMB=64', '-volume.max=20', '-volume.minFreeSpace=0', '-master.telemetry=false'],
    ...['filer', 's3'].map((name) => `-${name}.localSocket=${join(directory, name)}.sock`),
    ...['-s3.cert.file=s3.crt', '-s3.key.file=s3.key'],
    ...names.map((name, index) => `-${name}=${ports[index]}`),
  ]);
  endpoint = `http://127.0.0.1:${ports[names.indexOf('s3.port')]}`;
  await eventually('the bucket to be made', () => put(''));
}

/** The path may have one of curl's ranges. */
function put(path: string) {
  const signed = ['--aws-sigv4', 'aws:amz:us-east-1:s3', '--user', `${KEYS.accessKey}:${KEYS.secretKey}`];
  const empty = ['--header', `x-amz-content-sha256: ${hash('sha256', '')}`, '--data', ''];
  const url = `${endpoint}/backups${path}`;
  return execa('curl', ['-sS', '--fail-with-body', '--noproxy', '*', ...signed, ...empty, '-X', 'PUT', url]);
}

beforeAll(async () => {
  const cache = new BinaryCache(cacheDirectory());
  const args = [findCondaClient(process.env.PATH), 'weed', 'seaweedfs=4.18'];
  const weed = await cache.ensure({
    name: 'seaweedfs-4.18',
    title: 'SeaweedFS',
    script: asset('scripts/fetch-conda.sh'),
    args,
  });
  const system = await cache.ensure(systemEntry());
  programs.etcd = join(system, 'packages/etcd-server/usr/bin/etcd');
  programs.etcdctl = join(system, 'packages/etcd-client/usr/bin/etcdctl');
  await startS3(join(weed, 'bin/weed'));
}, 600_000);

afterAll(async () => {
  for (const child of children) child.kill('SIGKILL');
  await Promise.all(children);
  rmSync(directory, { recursive: true });
});

/** A member on ports of its own, and the charm's tools with its address in place of a unit's. */
async function member(name: string) {
  const [client, url] = (await freePorts(2)).map((port) => `http://127.0.0.1:${port}`);
  const data = join(directory, name);
  const machine = {
    ...ubuntuMachine,
    installPackages: async () => {},
    run(command: string, args: string[], options) {
      const own = args.filter((arg) => !/^--(endpoints|cacert|cert|key)=/.test(arg));
      if (command === 'etcdctl') return ubuntuMachine.run(programs.etcdctl, [`--endpoints=${client}`, ...own], options);
      const main = join(ROOT, 'dist/charms/shared/kubernetes/etcd-file/main.js');
      return ubuntuMachine.run(command, command === process.execPath ? [main, ...args.slice(1)] : args, options);
    },
  };
  const etcdctl = async (...args: string[]) => {
    const { stdout, stderr } = await machine.run('etcdctl', args, { env: { ETCDCTL_API: '3' }, timeoutMs: 10_000 });
    return stdout + stderr;
  };
  async function run() {
    const urls = ['listen-client', 'advertise-client'].map((flag) => `--${flag}-urls=${client}`);
    const child = start(programs.etcd, [`--name=${name}`, `--data-dir=${data}`, `--listen-peer-urls=${url}`, ...urls]);
    await eventually('etcd to serve', async () => (await etcdctl('endpoint', 'health')).includes('is healthy'));
    return () => (child.kill(), child);
  }
  const tools = new EtcdTools(machine);
  const restore = (source: string, revision: number) =>
    tools.restore(source, data, { name, url, token: name, revision });
  return { tools, etcdctl, run, data, restore };
}

const LARGE = 'x'.repeat(100_000);

async function snapshotOf(name: string, compact = false) {
  const source = await member(name);
  const stop = await source.run();
  const { tools, etcdctl } = source;
  for (let number = 0; number < 12; number++) await tools.put(`/registry/large/${number}`, LARGE);
  await tools.put('/registry/secrets/a', 'k8s:enc:secretbox:v1:overwritten:…');
  await tools.put('/registry/secrets/a', 'k8s:enc:secretbox:v1:current:…');
  await tools.put('/registry/secrets/b', 'k8s:enc:aescbc:v1:deleted:…');
  await etcdctl('del', '/registry/secrets/b');
  await tools.put(STAMP_KEY, 'the stamp');
  if (compact) await etcdctl('compact', '--physical', '10');
  const path = join(directory, `${name}.db`);
  await tools.save(path);
  return { ...source, stop, path };
}

test.each([false, true])('a restored etcd has the data, and ends every old watch (compacted: %s)', async (compact) => {
  const { tools, path, stop } = await snapshotOf(`saved-${compact}`, compact);
  await stop();
  const bytes = readFileSync(path);
  const contents = { revision: 18, keys: 14, stamp: 'the stamp', authorities: [], encryptionKeys: ['current'] };
  expect(await tools.verify(path)).toEqual({ ...contents, sha256: hash('sha256', bytes), bytes: bytes.length });

  const { restore, run, etcdctl, data } = await member(`restored-${compact}`);
  await restore(path, 18e12);
  expect(await etcdctl('snapshot', 'status', dataFileIn(data))).toMatch(/^\w+, \d+, \d+, /);
  expect(await tools.encryptionKeys(dataFileIn(data))).toEqual(['current']);
  await run();
  expect(await tools.encryptionKeys(dataFileIn(data))).toEqual(['current']);
  expect(await etcdctl('get', '--print-value-only', '/registry/large/11')).toBe(`${LARGE}\n`);
  expect(await etcdctl('watch', '--rev=500', '/registry')).toContain('required revision has been compacted');
  expect(JSON.parse(await etcdctl('put', '-w', 'json', 'new', 'value')).header.revision).toBe(18e12 + 1);
  expect(await etcdctl('compact', '--physical', String(18e12 + 1))).toContain('compacted revision');
  expect(await etcdctl('get', '--print-value-only', '/registry/secrets/a')).toContain('current');
});

test("a damaged file is refused, and a stopped member's data can be made a snapshot", async () => {
  const { tools, path, stop, data } = await snapshotOf('damaged');
  const whole = readFileSync(path);
  const flipped = Buffer.from(whole);
  flipped[whole.length >> 1] ^= 1;
  for (const [bytes, reason] of [
    [flipped, 'does not match its checksum'],
    [whole.subarray(0, -32), 'cut short'],
    [whole.subarray(0, 8192 + 32), 'does not match its checksum'],
    [Buffer.alloc(0), 'cut short'],
    [Buffer.alloc(whole.length), 'not an etcd database'],
  ] as const) {
    writeFileSync(path, bytes);
    await expect(tools.verify(path)).rejects.toThrow(reason);
  }
  await stop();
  for (let times = 0; times < 2; times++) await tools.seal(dataFileIn(data));
  expect((await tools.verify(dataFileIn(data))).keys).toBe(14);
});

test('a snapshot goes to an S3 server and back, and a wrong key is refused there', async () => {
  const { tools, path } = await snapshotOf('uploaded');
  const contents = await tools.verify(path);
  const storage = { ...KEYS, endpoint, bucket: 'backups', path: "/a folder/é+'s/" };
  const place = (changes = {}) => placeOf({ ...storage, ...changes }, 'storage', 'one') as Place;
  const bucket = (changes = {}) => new Bucket({ machine: ubuntuMachine, proxy: NO_PROXY }, place(changes));

  await bucket().upload('a.db', path, contents.sha256);
  await expect(bucket({ secretKey: 'wrong' }).upload('b.db', path, contents.sha256)).rejects.toThrow(
    '403 SignatureDoesNotMatch',
  );
  expect(await bucket().list()).toEqual(['a.db']);
  const copy = join(directory, 'downloaded.db');
  await bucket().download(`${place().prefix}a.db`, copy);
  expect([await tools.verify(copy), ubuntuMachine.fileMode(copy)]).toEqual([contents, 0o600]);
  await expect(bucket().download('none.db', copy)).rejects.toThrow('404 NoSuchKey');
});

test('over HTTPS the server must have a certificate from the related CA, and a long list comes whole', async () => {
  const moved = (text: string) => text.replace('/run/', `${directory}/`);
  const machine = {
    ...ubuntuMachine,
    writeFile: (path: string, content: string, mode: number) => ubuntuMachine.writeFile(moved(path), content, mode),
    run: (command: string, args: string[], options) =>
      ubuntuMachine.run(command, args, { ...options, input: moved(options.input) }),
  };
  const list = (storage: object) =>
    new Bucket(
      { machine, proxy: NO_PROXY },
      placeOf({ ...KEYS, bucket: 'backups', ...storage }, 'storage', 'many') as Place,
    ).list();
  await put('/many/[0001-1005].db');
  expect(await list(secure)).toHaveLength(1005);
  await expect(list({ endpoint: secure.endpoint })).rejects.toThrow('certificate');
});

/** Runs the real curl for a machine in memory, whose files it is given copies of. */
function withRealCurl(machine): void {
  machine.defineCommand('curl', async (args: string[], options) => {
    expect(args.join(' ')).not.toContain(KEYS.accessKey);
    const [, kind, path] = /^(upload-file|output) = "(.*)"$/m.exec(options.input) ?? [];
    const copy = join(directory, 'in-transit');
    if (path) writeFileSync(copy, machine.readFile(path));
    const input = path ? options.input.replace(`"${path}"`, `"${copy}"`) : options.input;
    const result = await ubuntuMachine.run('curl', args, { ...options, input });
    if (kind === 'output' && existsSync(copy)) machine.writeFile(path, readFileSync(copy, 'utf8'), 0o600);
    return result;
  });
}

test('the charm, on the simulated cluster, keeps its snapshots on the real server and restores from there', async () => {
  const cluster = await Cluster.deployed({ planes: 1, workers: 1 }, { onMachine: withRealCurl });
  const { model } = cluster;
  const storage = model.deployStandIn('storage', { provides: { s3: 's3' } });
  const relation = model.relate(`${CONTROL_PLANE}:s3`, 'storage');
  await cluster.change(CONTROL_PLANE, { 'backup-interval': '10m', 'backup-keep': '2' });
  storage.setAppData(relation, { 'access-key': KEYS.accessKey, 'secret-key': 'mistyped', endpoint, bucket: 'backups' });
  await model.settle();
  expect(model.status(LEADER)).toMatch(/^blocked: the backup failed: .* 403 SignatureDoesNotMatch$/);

  note(cluster, 'before');
  giveSecret(cluster, 'backup-secret', { passphrase: PASSPHRASE });
  storage.setAppData(relation, { 'secret-key': KEYS.secretKey });
  await model.settle();
  const { uploaded } = await succeed(cluster, LEADER, 'snapshot');
  note(cluster, 'after');
  await pass(cluster, 35);
  expect(model.status(LEADER)).toMatch(/^active/);
  const { bucket, local } = await succeed(cluster, LEADER, 'list-snapshots');
  const names = (paths: string) => paths.split('\n').map((path) => path.split('/').at(-1));
  expect(names(bucket)).toEqual(names(local));
  const place = placeOf({ ...KEYS, endpoint, bucket: 'backups' }, 'storage', uploaded.split('/')[3]) as Place;
  const stored = await new Bucket({ machine: ubuntuMachine, proxy: NO_PROXY }, place).list();
  const pair = (kind: string) => [`${kind}.db`, `${kind}.identity`];
  expect(stored.map((name) => name.replace(/-\w+/, ''))).toEqual(['manual', 'scheduled', 'scheduled'].flatMap(pair));

  await succeed(cluster, LEADER, 'restore', { snapshot: uploaded, confirm: true });
  await pass(cluster, 2);
  await expectWhole(cluster);
  expect(notes(cluster)).toEqual(['before']);
});

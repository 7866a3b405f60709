import { afterAll, beforeAll, describe, expect, test } from '@jest/globals';
import fc from 'fast-check';
import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, readdirSync, readFileSync, readlinkSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { commandOnNetwork, fetchBinaries, findObstacle, isRunning, teardown } from '../../lib/local/machines/index.js';
import { readIsolation } from '../../lib/local/machines/isolation.js';
import { clusterFiles, prepareNode, startControlPlane, startNode } from '../local/machines/cluster.js';
import { eventually, openLab } from '../local/machines/lab.js';
import { bundled } from '../local/machines/script.js';

const MINOR = process.env.KUBERNETES_MINOR ?? '1.34';
const CHANNEL = `${MINOR}/stable`;
const OTHER_MINOR = MINOR === '1.29' ? '1.34' : '1.29';

beforeAll(async () => {
  expect(findObstacle()).toBeUndefined();
  await fetchBinaries([MINOR]);
}, 300_000);

function hostState() {
  const settings = ['kernel/panic', 'kernel/hostname', 'vm/overcommit_memory', 'vm/swappiness', 'net/ipv4/ip_forward'];
  return {
    settings: settings.map((path) => readFileSync(`/proc/sys/${path}`, 'utf8')),
    mounts: readFileSync('/proc/self/mountinfo', 'utf8'),
    links: readdirSync('/sys/class/net'),
    programs: readdirSync('/usr/bin'),
  };
}

/** Processes that have not ended, in any of these PID namespaces. */
function processesIn(namespaces) {
  return readdirSync('/proc').filter((pid) => {
    try {
      return namespaces.includes(readlinkSync(`/proc/${pid}/ns/pid`)) && readlinkSync(`/proc/${pid}/exe`);
    } catch {
      return false;
    }
  });
}

describe('a machine', () => {
  let before, lab, one, two;

  beforeAll(async () => {
    before = hostState();
    lab = await openLab();
    mkdirSync(join(lab.home, 'shared'));
    writeFileSync(join(lab.home, 'shared/note'), 'from the host');
    one = await lab.create({
      hostname: 'one',
      files: {
        '/usr/bin/greet': { content: '#!/bin/sh\necho hello', mode: 0o755 },
        '/etc/environment': { content: 'FROM_MACHINE=yes\n' },
      },
      binds: [{ source: join(lab.home, 'shared'), target: '/mnt/shared', readOnly: true }],
    });
    two = await lab.create({ hostname: 'two' });
  });
  afterAll(() => lab?.close());

  test('boots systemd with its own name, address and files', async () => {
    expect(await one.sh('cat /proc/1/comm; uname -n; systemctl is-active multi-user.target')).toBe(
      'systemd\none\nactive',
    );
    expect(await one.sh('greet; cat /mnt/shared/note')).toBe('hello\nfrom the host');
    await expect(two.sh('greet')).rejects.toThrow('command not found');
    await expect(one.sh('touch /mnt/shared/more')).rejects.toThrow('Read-only file system');
    expect(await one.sh(`busybox ping -c 1 ${two.address}`)).toContain('1 packets received');
    expect(await one.sh(`python3 -c 'import ssl, sqlite3; print(6 * 7)'; node --version`)).toBe(
      `42\n${process.version}`,
    );
    expect(statSync(lab.directory).mode & 0o777).toBe(0o700);
    await expect(lab.create({ hostname: 'one' })).rejects.toThrow('already a machine named one');
  });

  test('runs a command in its cgroups, with the given directory, variables and input', async () => {
    const script =
      'pwd; printenv ODD; cat; cut -d: -f3 /proc/self/cgroup | sort -u | grep -vxE "/|/init.scope"; exit 3';
    const result = await one.call('run', 'sh', ['-c', script], {
      cwd: '/var',
      env: { ODD: '$a "b"\n=c' },
      input: 'in',
    });
    expect(result).toEqual({ exitCode: 3, stdout: '/var\n$a "b"\n=c\nin', stderr: '' });
  });

  test('has no route out and does not change the host', async () => {
    expect(await one.sh('test -w /proc/sys/vm/swappiness || echo read-only')).toBe('read-only');
    await one.sh('sysctl -w kernel.panic=77 vm.swappiness=7 net.ipv4.ip_forward=1; touch /usr/bin/left-by-a-machine');
    expect(await one.sh('sysctl -n kernel.panic vm.swappiness')).toBe('77\n7');
    expect(await two.sh('sysctl -n kernel.panic')).toBe('10');
    await expect(one.sh(`ls '${lab.home}'`)).rejects.toThrow('No such file');
    const routes = JSON.parse(execFileSync(...commandOnNetwork(lab.directory, 'ip', ['-json', 'route'])).toString());
    expect(routes.map(({ dst }) => dst)).toEqual([one.podRange, two.podRange, '192.168.0.0/24']);
    expect(hostState()).toEqual(before);
  });

  test('installs packages with their units, and obeys policy-rc.d', async () => {
    await expect(one.sh('dpkg-query -W etcd-server')).rejects.toThrow('no packages found');
    await expect(one.sh('apt-get install -y nginx')).rejects.toThrow('Unable to locate package nginx');
    await one.sh(`printf '#!/bin/sh\\nexit 101' >/usr/sbin/policy-rc.d; chmod +x /usr/sbin/policy-rc.d
      apt-get update; apt-get install -y etcd-server etcd-client`);
    expect(await one.sh(`dpkg-query -W -f='\${Status}' etcd-server`)).toBe('install ok installed');
    expect(await one.sh('systemctl show -P ActiveState etcd')).toBe('inactive');
    await one.sh('systemctl start etcd; etcdctl put kept through-a-reboot');
    expect(await one.sh('stat -c %U /proc/$(systemctl show -P MainPID etcd)')).toBe('etcd');
  });

  test("starts a snap's daemon at once, and has bash evaluate its flags", async () => {
    const unit = 'snap.kube-scheduler.daemon';
    await one.sh(`snap install kube-scheduler --channel=${CHANNEL}`);
    // As the real one does, it runs the program with no flags.
    await eventually(async () =>
      expect(await one.sh(`journalctl -u ${unit}`)).toContain('Neither --kubeconfig nor --master'),
    );

    const flags = '--master=https://127.0.0.1:6443 --secure-port=0 --leader-elect-resource-name="a $(uname -n)"';
    await one.sh(`snap set kube-scheduler args='${flags}'; systemctl reset-failed ${unit}; systemctl restart ${unit}`);
    const read = async (file) => (await one.sh(`cat /proc/$(systemctl show -P MainPID ${unit})/${file}`)).split('\0');
    await eventually(async () => expect(await read('cmdline')).toContain('--leader-elect-resource-name=a one'));
    expect(await read('environ')).toContain('FROM_MACHINE=yes');
  });

  test('refreshes a snap: the daemon restarts on the new program, and edits to its args file are lost', async () => {
    const program = () => one.sh('readlink /proc/$(systemctl show -P MainPID snap.kube-scheduler.daemon)/exe');
    const args = () => one.sh('cat /var/snap/kube-scheduler/current/args');
    await one.sh('snap set kube-scheduler v=2');
    const configured = await args();
    expect(configured).toMatch(/^--master=.*\n--v "2"$/);

    await one.sh(`echo --edited >/var/snap/kube-scheduler/current/args
      snap refresh kube-scheduler --channel ${OTHER_MINOR}/stable; snap refresh --hold kube-scheduler`);
    await eventually(async () => expect(await program()).toContain(`kubernetes-${OTHER_MINOR}/`));
    expect(await args()).toBe(configured);
    const listed = (await one.sh('snap list kube-scheduler')).split('\n')[1].split(/ +/);
    expect(listed).toMatchObject({ 1: expect.stringContaining(OTHER_MINOR), 3: `${OTHER_MINOR}/stable`, 5: 'held' });

    const [older] = (await one.sh('ls /snap/kube-scheduler')).split('\n').filter((each) => each !== listed[2]);
    await one.sh(`snap set kube-scheduler v=3; snap revert kube-scheduler --ignore-running --revision=${older}`);
    await eventually(async () => expect(await program()).toContain(`kubernetes-${MINOR}/`));
    expect(await args()).toBe(configured);
  }, 300_000);

  test('keeps any text as a snap option', async () => {
    const pieces = [
      '\\',
      '"',
      '\n',
      '\t',
      '\r',
      '\x01',
      ' ',
      'n',
      'c',
      'u0041',
      'x41',
      '/',
      '&',
      '%s',
      '$a',
      '*',
      'é',
      '😀',
    ];
    const roundTrip = fc.asyncProperty(fc.string({ unit: fc.constantFrom(...pieces) }), async (text) => {
      await one.call('run', 'snap', ['set', '-t', 'kube-scheduler', `args=${JSON.stringify(text)}`]);
      expect(JSON.parse(await one.sh('snap get -d kube-scheduler args'))).toEqual({ args: text });
    });
    await fc.assert(roundTrip, { numRuns: 40, seed: 1, examples: [[pieces.join('')]] });
    await one.sh('snap unset kube-scheduler args');
    await expect(one.sh('snap get -d kube-scheduler args')).rejects.toThrow('has no "args" configuration option');
    await one.sh('snap remove kube-scheduler');
  });

  test('unpacks a downloaded snap without installing it', async () => {
    const version =
      await one.sh(`snap download kubelet --channel=${CHANNEL} --target-directory=/tmp/d --basename=next >&2
      unsquashfs -d /tmp/d/tree /tmp/d/next.snap; /tmp/d/tree/kubelet --version`);
    expect(version).toContain(`v${MINOR}.`);
    await expect(one.sh('snap list kubelet')).rejects.toThrow('no matching snaps installed');
  });

  test.each([
    ['snap install kubelet --classic --channel=1.34/daily', 'not available on "1.34/daily"'],
    [`snap install kubelet --channel=${CHANNEL}`, 'including --classic'],
    [`snap install firefox --channel=${CHANNEL}`, 'snap "firefox" not found'],
    ['snap set kubelet args=--v=2', 'snap "kubelet" is not installed'],
    ['sysctl -w net.ipv4.ip_forwrad=1', 'cannot stat /proc/sys/net/ipv4/ip_forwrad'],
    ['sysctl -w net.ipv4.ip_forward=maybe', 'Invalid argument'],
  ])('refuses %s', async (command, message) => {
    await expect(one.sh(command)).rejects.toThrow(message);
  });

  test('fires a transient timer', async () => {
    await one.sh('systemd-run --on-active=100ms --timer-property=AccuracySec=100ms /usr/bin/touch /run/fired');
    expect(await eventually(() => one.sh('ls /run/fired'))).toBe('/run/fired');
  });

  test('a service that is slow to get to its program counts as starting, and not as one that exited', async () => {
    const contents = `
      import { look } from './health.js';
      import { Journal } from './journal.js';
      import { emptyJournal } from './journal-format.js';
      import { ubuntuMachine } from './ubuntu/machine.js';
      const journal = new Journal(emptyJournal());
      journal.restarted('slow', [], { since: 0, old: '', exits: 0 });
      const lookAt = (now) =>
        look({ machine: { ...ubuntuMachine, monotonic: () => now }, journal }, { name: 'slow' }, { steadyMs: 3000 });
      await lookAt(0);
      console.log(JSON.stringify(await lookAt(60_000)));`;
    const text = await bundled(contents);
    const verdict = async () => JSON.parse(await one.sh('node --input-type=module', text));
    const inState = (state) => eventually(() => one.sh(`systemctl show -p SubState slow | grep -x SubState=${state}`));

    await one.sh('mkfifo /run/go; systemd-run --no-block -u slow -p ExecStartPre="/bin/cat /run/go" sleep infinity');
    await inState('start-pre');
    expect(await verdict()).toEqual({ kind: 'pending', reason: 'it has not started' });
    await one.sh('echo > /run/go');
    await inState('running');
    expect(await verdict()).toEqual({ kind: 'healthy' });
  });

  test.each([
    ['a power cut', () => one.call('reboot')],
    ['its own request', () => one.call('run', 'systemctl', ['reboot'])],
  ])('reboots on %s, keeping its files and enabled services', async (_, reboot) => {
    const bootId = () => one.sh('cat /proc/sys/kernel/random/boot_id');
    const previous = await bootId();
    await one.sh('touch /run/volatile');
    await reboot();
    await eventually(async () => expect(await bootId()).not.toBe(previous));
    expect(await eventually(() => one.sh('etcdctl get kept --print-value-only'))).toBe('through-a-reboot');
    expect(await one.sh('greet; test ! -e /run/volatile')).toBe('hello');
  });

  test('leaves nothing when it is destroyed', async () => {
    const namespace = await two.sh('readlink /proc/1/ns/pid');
    const root = await two.call('hostPath', '/');
    expect(processesIn([namespace])).not.toEqual([]);
    await two.call('destroy');
    expect(processesIn([namespace])).toEqual([]);
    expect(existsSync(root)).toBe(false);
    expect(readIsolation(lab.directory).cgroups.filter(({ path }) => existsSync(join(path, 'two')))).toEqual([]);
    await expect(two.sh('true')).rejects.toThrow('machine two is not running');
  });

  test('leaves no process, mount or cgroup after its controller is killed', async () => {
    const { pid, cgroups } = readIsolation(lab.directory);
    const namespaces = [readlinkSync(`/proc/${pid}/ns/pid_for_children`), await one.sh('readlink /proc/1/ns/pid')];
    const leftCgroups = () => cgroups.filter(({ path }) => existsSync(path));
    await expect(lab.call('', 'crash')).rejects.toThrow('the controller ended');
    expect(isRunning(lab.directory)).toBe(false);
    expect(leftCgroups()).not.toEqual([]);

    await teardown(lab.directory);
    expect(leftCgroups()).toEqual([]);
    expect(processesIn(namespaces)).toEqual([]);
    expect(existsSync(lab.directory)).toBe(false);
    expect(hostState()).toEqual(before);
  });
});

test('a machine boots where cgroup version 2 is all that is mounted', () => {
  const onlyVersion2 = 'if [ -d unified ]; then mount --bind unified .; fi; cd /; exec "$@"';
  const script = fileURLToPath(new URL('../local/machines/boot-once.js', import.meta.url));
  // systemd can hand controllers to services only while no process is in its root cgroup.
  const inside = `stat -f -c %T /sys/fs/cgroup; wc -l </sys/fs/cgroup/cgroup.procs
    systemd-run --quiet --unit=probe sleep 60; grep ^0: /proc/$(systemctl show -P MainPID probe)/cgroup`;
  const argv = ['--mount', 'sh', '-ec', onlyVersion2, 'sh', process.execPath, script, inside];
  const output = execFileSync('unshare', argv, { cwd: '/sys/fs/cgroup', encoding: 'utf8' });
  expect(output).toBe('cgroup2fs\n0\n0::/system.slice/probe.service\n');
});

describe(`Kubernetes ${MINOR} on two machines`, () => {
  const providerId = 'azure:///subscriptions/s/resourceGroups/g/providers/Microsoft.Compute/virtualMachines/vm-1';
  let lab, first;
  const kubectl = (args, input?) => first.sh(`kubectl --namespace=kube-system ${args}`, input);

  beforeAll(async () => {
    lab = await openLab();
    const files = clusterFiles(lab.home);
    first = await lab.create({ hostname: 'first', files, providerId });
    const nodes = [first, await lab.create({ hostname: 'second', files })];
    await Promise.all([startControlPlane(first, CHANNEL), prepareNode(nodes[1])]);
    await prepareNode(first);
    await Promise.all(nodes.map((node) => startNode(node, CHANNEL)));
    await eventually(() => kubectl('get serviceaccount/default node/first node/second'));
    await kubectl('apply -f -', readFileSync(new URL('../local/machines/workloads.yaml', import.meta.url), 'utf8'));
    await kubectl('wait --for=condition=Ready --timeout=90s pod --all');
  }, 240_000);
  afterAll(() => lab?.close());

  test("the kubelet measures the machine's own storage, however full the host's disk is", async () => {
    await eventually(async () => {
      const { node } = JSON.parse(await kubectl('get --raw /api/v1/nodes/first/proxy/stats/summary'));
      expect([node.fs.capacityBytes, node.runtime.imageFs.capacityBytes]).toEqual([8 * 2 ** 30, 8 * 2 ** 30]);
    });
  });

  test('the placeholder node manager initialises the Nodes', async () => {
    await eventually(async () => {
      const [one, two] = JSON.parse(await kubectl('get nodes -o json')).items;
      expect(one.spec).toEqual({ providerID: providerId });
      expect(two.spec).toEqual({ providerID: expect.stringMatching(/virtualMachines\/second$/) });
    });
  });

  test.each([
    ['CoreDNS, on the other machine,', '10.152.183.10'],
    ['the kube-dns placeholder, on the same machine,', '10.152.183.11'],
  ])('%s answers a pod through its ClusterIP', async (_, server) => {
    const answer = await eventually(() =>
      kubectl(`exec client -- nslookup kubernetes.default.svc.cluster.local ${server}`),
    );
    expect(answer).toMatch(/^Address: 10\.152\.183\.1$/m);
  });
});

// The framework's own `Machine`, on real systemd.
import { afterAll, beforeAll, describe, expect, test } from '@jest/globals';
import { fetchBinaries } from '../../lib/local/machines/index.js';
import { eventually, openLab } from '../local/machines/lab.js';
import { bundled } from '../local/machines/script.js';

let lab, machine;
const script = await bundled(`import { ubuntuMachine } from './ubuntu/machine.js';
  const [method, ...args] = JSON.parse(process.env.CALL);
  console.log(JSON.stringify((await ubuntuMachine[method](...args)) ?? null));`);
const call = async (...words) =>
  JSON.parse(await machine.sh(`CALL='${JSON.stringify(words)}' node --input-type=module`, script));

beforeAll(async () => {
  await fetchBinaries(['1.34'], undefined, [], ['curl']);
  lab = await openLab(['curl']);
  const jujuExec = '#!/bin/sh\necho "$(date +%s) $*" >>/run/calls\ntest ! -e /run/refuse\n';
  machine = await lab.create({ hostname: 'one', files: { '/usr/bin/juju-exec': { content: jujuExec, mode: 0o755 } } });
}, 300_000);
afterAll(() => lab?.close());

describe('wake-ups', () => {
  const calls = async () => (await machine.sh('cat /run/calls')).split('\n').filter(Boolean);
  const units = () => machine.sh("systemctl list-units --all --plain --no-legend 'charmkit-wake-*' | cut -d' ' -f1");
  beforeAll(() => machine.sh('mkdir -p /var/lib/juju/agents/unit-my-app-0; touch /run/calls'));

  test("a unit has one, the latest, and none of the first release's", async () => {
    await machine.sh('systemd-run --unit=charmkit-wake-my-app-0-at1 --on-active=1h --collect true');
    await machine.sh('systemd-run --unit=charmkit-wake-my-app-0-at2 --collect sleep infinity');
    for (const seconds of [3600, 1800, 1]) await call('wakeAfter', 'my-app/0', seconds);
    await eventually(async () => expect(await calls()).toHaveLength(1));
    expect((await calls())[0]).toMatch(/ my-app\/0 JUJU_DISPATCH_PATH=hooks\/charmkit-wake \.\/dispatch$/);
    expect(await units()).toBe('charmkit-wake-my-app-0.service');
  });

  test('one that fails is repeated later and later', async () => {
    await machine.sh(': >/run/calls; touch /run/refuse');
    await call('wakeAfter', 'my-app/0', 1);
    await eventually(async () => expect(await calls()).toHaveLength(3));
    const [first, second, third] = (await calls()).map((line) => parseInt(line));
    expect(second - first).toBeGreaterThanOrEqual(5);
    expect(third - second).toBeGreaterThanOrEqual(10);
    expect(await units()).toBe('charmkit-wake-my-app-0.service');
  });

  test('the service ends with its unit', async () => {
    await machine.sh('rmdir /var/lib/juju/agents/unit-my-app-0');
    await call('wakeAfter', 'my-app/0', 3600);
    await eventually(async () => expect(await units()).toBe(''));
  });
});

describe('snaps', () => {
  const daemon = 'snap.kube-scheduler.daemon';

  test('a daemon that waits for the plan does not run on its defaults', async () => {
    await call('installSnap', 'kube-scheduler', '1.34/stable/fix-1', false, 'when-planned');
    const shown = await machine.sh(`systemctl show -p ActiveState,UnitFileState ${daemon}`);
    expect(shown).toMatch(/^ActiveState=(inactive|failed)\nUnitFileState=disabled$/);
  });

  test('a branch reads as installed, though the list cuts it short', async () => {
    expect(await machine.sh('snap list kube-scheduler')).toContain('1.34/stable/…');
    expect(await call('snap', 'kube-scheduler')).toMatchObject({ channel: '1.34/stable/fix-1' });
  });
});

describe('packages', () => {
  /** A repository with two versions of a package whose script starts its service, as Debian's do. */
  beforeAll(() =>
    machine.sh(`mkdir -p /srv/repo && cd /srv/repo
      for version in 1.0 2.0; do
        mkdir -p $version/DEBIAN
        printf 'Package: demo\nVersion: %s\nArchitecture: all\nMaintainer: none\nDescription: demo\n' $version >$version/DEBIAN/control
        printf '#!/bin/sh\n/usr/sbin/policy-rc.d demo start\n[ $? = 101 ] || touch /run/started\n' >$version/DEBIAN/postinst
        chmod +x $version/DEBIAN/postinst && dpkg-deb -Znone -b $version $version.deb
        cat $version/DEBIAN/control >>Packages
        printf 'Filename: ./%s\nSize: %s\nSHA256: %.64s\n\n' $version.deb $(stat -c %s $version.deb) "$(sha256sum $version.deb)" >>Packages
      done
      echo 'deb [trusted=yes] file:/srv/repo ./' >>/etc/apt/sources.list`),
  );

  test('a version is installed, held, moved and taken back, and starts nothing', async () => {
    for (const version of ['1.0', '2.0', '1.0']) {
      await call('installPackages', [`demo=${version}`]);
      expect([await call('packageVersion', 'demo'), await machine.sh('apt-mark showhold')]).toEqual([version, 'demo']);
    }
    await call('installPackages', ['demo']);
    await expect(call('installPackages', ['demo=3.0'])).rejects.toThrow("Version '3.0' for 'demo' was not found");
    expect(await call('packageVersion', 'demo')).toBe('1.0');
    expect(await machine.sh('ls /run/started /usr/sbin/policy-rc.d 2>/dev/null || true')).toBe('');
  });
});

describe('users and owners', () => {
  test('a user is made once, and can own a directory and read a file that others cannot', async () => {
    for (const groups of [[], ['www-data']]) await call('ensureUser', { name: 'site', home: '/srv/site', groups });
    expect(await machine.sh('id -Gn site; getent passwd site | cut -d: -f6,7')).toBe(
      'site www-data\n/srv/site:/usr/sbin/nologin',
    );
    await call('ensureDirectory', '/srv/site/data', 0o700, 'site:site');
    await call('writeOwnedFile', '/etc/site.conf', 'text', 0o640, 'root:site');
    expect(await machine.sh('stat -c "%a %U:%G" /srv/site/data /etc/site.conf')).toBe('700 site:site\n640 root:site');
    expect([await call('ownerOf', '/etc/site.conf'), await machine.sh('runuser -u site cat /etc/site.conf')]).toEqual([
      'root:site',
      'text',
    ]);
  });

  test('an unknown owner is named, and a link is not given away', async () => {
    await expect(call('writeOwnedFile', '/etc/x', '', 0o600, 'absent:root')).rejects.toThrow('there is no user absent');
    await machine.sh('mkdir /srv/private; ln -s /srv/private /srv/link');
    await expect(call('ensureDirectory', '/srv/link', 0o777, 'nobody:root')).rejects.toThrow('cannot change /srv/link');
    expect(await machine.sh('stat -c %U /srv/private')).toBe('root');
  });
});

describe('archives', () => {
  const sums = {};
  const serve = `require("http").createServer((q, r) => fs.createReadStream("/srv/tars" + q.url).on("error", () => r.writeHead(404).end()).pipe(r)).listen(8099, "127.0.0.1")`;
  beforeAll(async () => {
    for (const name of ['one', 'two', 'three']) {
      const make = `mkdir -p /srv/tars/app; cd /srv/tars; echo ${name} >app/main; tar -czf ${name} app; sha256sum ${name}`;
      sums[name] = (await machine.sh(make)).slice(0, 64);
    }
    await call('installPackages', ['curl']);
    await machine.sh(`systemd-run --unit=tars "$(command -v node)" -e '${serve}'`);
    await eventually(() => machine.sh('curl -sfo /dev/null http://127.0.0.1:8099/one'));
  });
  const install = (name, source) => call('installArchive', '/opt/app', `${sums[name]}-1`, ...(source ? [source] : []));

  test('each version replaces the last, which can come back with no source', async () => {
    await install('one', '/srv/tars/one');
    await install('two', 'http://127.0.0.1:8099/two');
    expect([await machine.sh('cat /opt/app/main'), await call('archiveVersion', '/opt/app')]).toEqual([
      'two',
      `${sums.two}-1`,
    ]);
    await install('one');
    await expect(install('three', '/srv/tars/two')).rejects.toThrow(`has the sha256 ${sums.two}, but ${sums.three}`);
    await expect(install('three', 'http://127.0.0.1:8099/absent')).rejects.toThrow('404');
    expect(await machine.sh('cat /opt/app/main; ls -A /opt/.app.versions')).toBe(`one\n${sums.one}-1`);
  });
});

test('a reload keeps the process, and a refused one gives a reason', async () => {
  const unit = '[Service]\nExecStart=/bin/sleep infinity\nExecReload=/usr/bin/test ! -e /run/bad-config\n';
  await machine.sh(
    'mkdir -p /etc/systemd/system; cat >/etc/systemd/system/proxy.service; systemctl daemon-reload; systemctl start proxy',
    unit,
  );
  const before = await call('serviceState', 'proxy');
  expect(await call('reloadService', 'proxy')).toBeNull();
  await machine.sh('touch /run/bad-config');
  expect(await call('reloadService', 'proxy')).toMatch(/^it did not reload: Job for proxy.service failed/);
  expect(await call('serviceState', 'proxy')).toEqual(before);
});

// Each version of an archive is unpacked beside the last one, and the planned path is a link to one of them.
// So the switch is atomic, and a running service keeps its files until it restarts.
import fs from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { MachineError } from '../../plan/machine.js';
import { DOWNLOAD, mustRun } from './command.js';
import { changing, files } from './files.js';

/** Where the versions of the archive at this path are. */
export const storeOf = (path: string): string => join(dirname(path), `.${basename(path)}.versions`);

function archiveVersion(path: string): string | undefined {
  const isLink = files.fileMode(path) !== undefined && fs.lstatSync(path).isSymbolicLink();
  const target = isLink ? fs.readlinkSync(path) : '';
  return dirname(target) === storeOf(path) ? basename(target) : undefined;
}

async function download(url: string, to: string): Promise<void> {
  const { JUJU_CHARM_HTTP_PROXY, JUJU_CHARM_HTTPS_PROXY, JUJU_CHARM_NO_PROXY } = process.env;
  const proxies = {
    http_proxy: JUJU_CHARM_HTTP_PROXY,
    https_proxy: JUJU_CHARM_HTTPS_PROXY,
    no_proxy: JUJU_CHARM_NO_PROXY,
  };
  const env = Object.fromEntries(Object.entries(proxies).filter(([, value]) => value)) as Record<string, string>;
  // The URL may hold a token, so it stays out of the arguments.
  const args = ['--fail', '--silent', '--show-error', '--location', '--globoff', '--config', '-', `-o${to}`];
  await mustRun('curl', args, { ...DOWNLOAD, env, input: `url = ${JSON.stringify(url)}\n` });
}

async function unpack(path: string, version: string, source: string, work: string): Promise<void> {
  const [sum, strip = '0'] = version.split('-');
  const archive = `${work}/archive`;
  if (/^https?:\/\//i.test(source)) await download(source, archive);
  else files.copyFile(source, archive, 0o600);
  const found = (await mustRun('sha256sum', [archive], DOWNLOAD)).slice(0, 64);
  if (found !== sum)
    throw new MachineError(
      `the archive for ${path} has the sha256 ${found}, but ${sum} is wanted; correct one of them`,
    );
  const options = ['--no-same-owner', `--strip-components=${strip}`, `--directory=${work}/files`];
  await mustRun('tar', ['--extract', `--file=${archive}`, ...options], DOWNLOAD);
  if (files.listDirectory(`${work}/files`).length === 0)
    throw new MachineError(
      `the archive for ${path} has no files with stripComponents at ${strip}; correct one of them`,
    );
  await mustRun('sync', ['--file-system', work], DOWNLOAD);
  changing(path, () => fs.renameSync(`${work}/files`, `${storeOf(path)}/${version}`));
}

async function installArchive(path: string, version: string, source: string | undefined): Promise<void> {
  const store = storeOf(path);
  const kept = files.listDirectory(store);
  if (!kept.includes(version)) {
    if (source === undefined) throw new MachineError(`the earlier files of ${path} are gone from ${store}`);
    for (const old of kept) if (old !== archiveVersion(path)) files.remove(`${store}/${old}`);
    const work = `${store}/unpacking`;
    try {
      changing(path, () => fs.mkdirSync(`${work}/files`, { recursive: true }));
      await unpack(path, version, source, work);
    } finally {
      files.remove(work);
    }
  }
  changing(path, () => {
    fs.rmSync(`${store}/link`, { force: true });
    fs.symlinkSync(`${store}/${version}`, `${store}/link`);
    fs.renameSync(`${store}/link`, path);
  });
}

export const archives = { archiveVersion, installArchive };

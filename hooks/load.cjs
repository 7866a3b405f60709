// Loads a packed charm's chunks through a V8 code cache, and maps stack traces back to the sources.
'use strict';
const fs = require('node:fs');
const { Script } = require('node:vm');

const CACHE = `${__dirname}/../.code-cache`;
const DIGEST_LENGTH = 64;
/** Saving costs time and memory, so it is left to the hooks that nobody waits for. */
const RENEWAL = { hooks: ['hooks/update-status', 'hooks/charmkit-wake'], soonestMs: 5000, share: 0.25 };
const hook = (process.env.JUJU_DISPATCH_PATH ?? '').replace(/\s/g, '_');
const modules = new Map();
const unsaved = [];

/** A cache file is one line, `<digest of the chunk> <first saved> <last saved> <hooks that added to it>`, then V8's data. */
function readCache(name, digest) {
  const path = `${CACHE}/${name}`;
  try {
    if (!fs.existsSync(path)) return undefined;
    const bytes = fs.readFileSync(path);
    const end = bytes.indexOf('\n');
    const [madeFor, first, last, ...hooks] = bytes.toString('utf8', 0, end).split(' ');
    // V8 compares only the length of the source, and would run the old code after a refresh.
    return madeFor === digest
      ? { first: Number(first) || Date.now(), last: Number(last) || 0, hooks, data: bytes.subarray(end + 1) }
      : undefined;
  } catch {
    return undefined;
  }
}

/** A hook runs other code on a settled unit than on a new one, so the cache is also saved again, ever more rarely. */
function needsSaving({ first, last, hooks }, now) {
  const isOld = Math.abs(now - last) > Math.max(RENEWAL.soonestMs, (last - first) * RENEWAL.share);
  return !hooks.includes(hook) || (isOld && RENEWAL.hooks.includes(hook));
}

/** Runs at exit, so that the cache holds each function that this hook compiled on its way. */
function saveCaches() {
  try {
    fs.mkdirSync(CACHE, { recursive: true, mode: 0o700 });
    for (const { name, header, script } of unsaved) {
      const draft = `${CACHE}/${name}.draft`;
      fs.writeFileSync(draft, Buffer.concat([Buffer.from(`${header}\n`), script.createCachedData()]), { flush: true });
      fs.renameSync(draft, `${CACHE}/${name}`);
    }
    for (const name of fs.readdirSync(CACHE)) {
      if (!fs.existsSync(`${__dirname}/${name}`)) fs.rmSync(`${CACHE}/${name}`);
    }
  } catch {
    // The cache only saves time, so a full disk must not fail the hook.
  }
}

function load(request) {
  if (!request.startsWith('./')) return require(request);
  const name = request.slice(2);
  if (modules.has(name)) return modules.get(name).exports;

  const filename = `${__dirname}/${name}`;
  const source = fs.readFileSync(filename, 'utf8');
  const digest = source.slice(-DIGEST_LENGTH);
  const cache = readCache(name, digest);
  const script = new Script(`(function (exports, require, module, __filename, __dirname) {\n${source}\n})`, {
    filename,
    lineOffset: -1,
    cachedData: cache?.data,
  });
  const now = Date.now();
  const used = cache && !script.cachedDataRejected ? cache : { first: now, last: now, hooks: [] };
  if (needsSaving(used, now))
    unsaved.push({ name, script, header: [digest, used.first, now, ...new Set([...used.hooks, hook])].join(' ') });

  const module = { exports: {} };
  modules.set(name, module);
  script.runInThisContext()(module.exports, load, module, filename, __dirname);
  return module.exports;
}

const maps = new Map();

function sourceMapOf(filename) {
  if (!maps.has(filename)) {
    const { SourceMap } = require('node:module');
    const path = `${filename}.map`;
    maps.set(filename, fs.existsSync(path) ? new SourceMap(JSON.parse(fs.readFileSync(path, 'utf8'))) : undefined);
  }
  return maps.get(filename);
}

function describeFrame(frame) {
  const [filename, line, column] = [frame.getFileName(), frame.getLineNumber(), frame.getColumnNumber()];
  const entry = filename?.startsWith(__dirname) ? sourceMapOf(filename)?.findEntry(line - 1, column - 1) : undefined;
  if (!entry?.originalSource) return String(frame);
  const origin = `${entry.originalSource}:${entry.originalLine + 1}:${entry.originalColumn + 1}`;
  return String(frame).replace(`${filename}:${line}:${column}`, () => origin);
}

// V8 calls this when a stack is first read, so a hook that reads none opens no source map.
Error.prepareStackTrace = (error, frames) =>
  [Error.prototype.toString.call(error), ...frames.map(describeFrame)].join('\n    at ');

process.on('exit', () => unsaved.length > 0 && saveCaches());
load('./charm.cjs').run();

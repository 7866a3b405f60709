// etcd's data file. A snapshot is that file, followed by its SHA-256.
// https://github.com/etcd-io/etcd/blob/v3.4.23/mvcc/kvstore.go
import { createHash, type Hash } from 'node:crypto';
import { fstatSync, fsyncSync, readSync, writeSync } from 'node:fs';
import { BoltFile } from './bolt.js';
import { STAMP_KEY, type Contents } from './contents.js';

const SUM_BYTES = 32;
/** The data is a whole number of these, which is how etcdctl, too, tells that a sum follows. */
const SECTOR = 512;
const CHUNK = 1 << 20;
/** Two big-endian numbers with `_` between them. A deletion has one byte more. */
const REVISION_BYTES = 17;
const COMPACTED = 'finishedCompactRev';
/** More than a cluster writes between a snapshot and its restore. */
const LEAST_ADVANCE = 1e9;
const ROOT_CA = '/registry/configmaps/kube-system/kube-root-ca.crt';
const CERTIFICATE = /-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g;
/** https://kubernetes.io/docs/tasks/administer-cluster/encrypt-data/#verifying-that-data-is-encrypted */
const ENCRYPTED = /^k8s:enc:\w+:v\d:([^:]+):/;
const [KEY_FIELD, VALUE_FIELD, LENGTH_DELIMITED] = [1, 5, 2];

const revisionIn = (bytes: Buffer): number => Number(bytes.readBigUInt64BE(0));

function hashOf(descriptor: number, length: number): Hash {
  const [hash, chunk] = [createHash('sha256'), Buffer.alloc(CHUNK)];
  for (let position = 0; position < length; position += CHUNK)
    hash.update(chunk.subarray(0, readSync(descriptor, chunk, 0, Math.min(CHUNK, length - position), position)));
  return hash;
}

/** Reads the protocol buffer `mvccpb.KeyValue`, whose other fields are all numbers. */
function keyValueIn(message: Buffer): { key: string; value: Buffer } {
  let position = 0;
  function varint(): number {
    for (let number = 0, scale = 1; ; scale *= 128) {
      const byte = message.readUInt8(position++);
      number += (byte % 128) * scale;
      if (byte < 128) return number;
    }
  }
  const fields = new Map<number, Buffer>();
  while (position < message.length) {
    const [tag, number] = [varint(), varint()];
    if (tag % 8 === LENGTH_DELIMITED) fields.set(tag >> 3, message.subarray(position, (position += number)));
  }
  return { key: fields.get(KEY_FIELD)?.toString() ?? '', value: fields.get(VALUE_FIELD) ?? Buffer.alloc(0) };
}

/** Plays the file's history, so that what was overwritten or deleted does not count. */
function scan(file: BoltFile): Omit<Contents, 'sha256' | 'bytes'> {
  const compacted = [...file.entries('meta')].find(({ key }) => key.toString() === COMPACTED);
  let revision = compacted ? revisionIn(compacted.value) : 1;
  const encryptedWith = new Map<string, string | undefined>();
  const texts = new Map<string, string>();
  for (const entry of file.entries('key')) {
    revision = Math.max(revision, revisionIn(entry.key));
    const { key, value } = keyValueIn(entry.value);
    if (entry.key.length > REVISION_BYTES) {
      encryptedWith.delete(key);
      texts.delete(key);
      continue;
    }
    encryptedWith.set(key, ENCRYPTED.exec(value.toString('latin1', 0, 300))?.[1]);
    if (key === STAMP_KEY || key === ROOT_CA) texts.set(key, value.toString());
  }
  return {
    revision,
    keys: encryptedWith.size,
    stamp: texts.get(STAMP_KEY),
    authorities: texts.get(ROOT_CA)?.match(CERTIFICATE) ?? [],
    encryptionKeys: [...new Set(encryptedWith.values())].flatMap((name) => name ?? []).sort(),
  };
}

/** Throws unless the file is a whole snapshot. */
export function inspect(descriptor: number): Contents {
  const file = new BoltFile(descriptor);
  const bytes = fstatSync(descriptor).size;
  if (bytes % SECTOR !== SUM_BYTES) throw new Error('it is cut short, or was not made as a snapshot');
  const [hash, sum] = [hashOf(descriptor, bytes - SUM_BYTES), Buffer.alloc(SUM_BYTES)];
  readSync(descriptor, sum, 0, SUM_BYTES, bytes - SUM_BYTES);
  if (!hash.copy().digest().equals(sum)) throw new Error('its content does not match its checksum');
  return { sha256: hash.update(sum).digest('hex'), bytes, ...scan(file) };
}

export const encryptionKeys = (descriptor: number): string[] => scan(new BoltFile(descriptor)).encryptionKeys;

/** Makes a stopped member's data file a snapshot. etcd can still open it. */
export function seal(descriptor: number): void {
  const bytes = fstatSync(descriptor).size;
  if (bytes % SECTOR !== 0) return;
  writeSync(descriptor, hashOf(descriptor, bytes).digest(), 0, SUM_BYTES, bytes);
  fsyncSync(descriptor);
}

/**
 * Moves the revision past any that a client has seen, and marks all before it as compacted. Every watch then ends with
 * "too old", and its client lists again. Otherwise a controller in a pod would keep its cache of the replaced data.
 * It does the work of `--bump-revision` and `--mark-compacted`, which Debian 12's etcdctl lacks.
 * https://etcd.io/docs/v3.5/op-guide/recovery/#restoring-with-revision-bump
 */
export function advance(descriptor: number, atLeast: number): void {
  const file = new BoltFile(descriptor);
  const revision = Buffer.alloc(REVISION_BYTES);
  revision.writeBigUInt64BE(BigInt(Math.max(atLeast, scan(file).revision + LEAST_ADVANCE)));
  revision.write('_', 8);
  file.put('meta', COMPACTED, revision);
}

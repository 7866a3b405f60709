// Usage: etcd-file inspect FILE | keys FILE | seal FILE | advance FILE REVISION
// A hook reads only text, so this program does its work on etcd's files.
import { fstatSync, openSync, constants } from 'node:fs';
import { advance, encryptionKeys, inspect, seal } from './database.js';

const [verb, path = '', revision] = process.argv.slice(2);
try {
  // Without O_NONBLOCK, the path of a pipe would hang here.
  const descriptor = openSync(
    path,
    (verb === 'inspect' || verb === 'keys' ? constants.O_RDONLY : constants.O_RDWR) | constants.O_NONBLOCK,
  );
  if (!fstatSync(descriptor).isFile()) throw new Error('it is not a file');
  if (verb === 'inspect') process.stdout.write(JSON.stringify(inspect(descriptor)));
  else if (verb === 'keys') process.stdout.write(JSON.stringify(encryptionKeys(descriptor)));
  else if (verb === 'seal') seal(descriptor);
  else if (verb === 'advance') advance(descriptor, Number(revision));
  else throw new Error(`unknown command ${verb}`);
} catch (error) {
  process.stderr.write(`${(error as Error).message}\n`);
  process.exitCode = 1;
}

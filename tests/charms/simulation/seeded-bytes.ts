// The charms derive tokens, and from them some names, from random bytes. A replay must give the same names.
import crypto from 'node:crypto';
import { syncBuiltinESMExports } from 'node:module';

let draws = 0;

crypto.randomBytes = (size) => crypto.createHash('shake256', { outputLength: size }).update(String(draws++)).digest();
syncBuiltinESMExports();

export function restartRandomBytes(): void {
  draws = 0;
}

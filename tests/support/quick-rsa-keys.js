// Importing this makes Node generate RSA-2048 keys in about a millisecond. Every new cluster makes one, and the search
// for its primes otherwise takes a third of a small cluster's time. Each key is valid and differs from all the others,
// so a test still sees a key that was replaced. The keys share their primes, so they protect nothing.
import crypto from 'node:crypto';
import { syncBuiltinESMExports } from 'node:module';

const EXPONENT = 65537n;

/** Every pair of a growing list of primes, so that 46 primes give a thousand pairs. */
function* pairsOfPrimes() {
  const primes = [];
  for (;;) {
    const prime = crypto.generatePrimeSync(1024, { bigint: true });
    // The exponent has no inverse otherwise.
    if (prime % EXPONENT === 1n) continue;
    for (const earlier of primes) yield [prime, earlier];
    primes.push(prime);
  }
}

/** The modular inverse, by the extended Euclidean algorithm. */
function inverse(value, modulus) {
  let [remainder, nextRemainder, factor, nextFactor] = [modulus, value, 0n, 1n];
  while (nextRemainder !== 0n) {
    const quotient = remainder / nextRemainder;
    [remainder, nextRemainder] = [nextRemainder, remainder - quotient * nextRemainder];
    [factor, nextFactor] = [nextFactor, factor - quotient * nextFactor];
  }
  return (factor + modulus) % modulus;
}

function base64url(number) {
  const hex = number.toString(16);
  return Buffer.from(hex.length % 2 === 0 ? hex : `0${hex}`, 'hex').toString('base64url');
}

/** The names are those of a JSON Web Key: https://www.rfc-editor.org/rfc/rfc7518#section-6.3 */
function keyPairOf([p, q]) {
  const d = inverse(EXPONENT, (p - 1n) * (q - 1n));
  const numbers = { n: p * q, e: EXPONENT, d, p, q, dp: d % (p - 1n), dq: d % (q - 1n), qi: inverse(q, p) };
  const fields = Object.fromEntries(Object.entries(numbers).map(([name, number]) => [name, base64url(number)]));
  const privateKey = crypto.createPrivateKey({ format: 'jwk', key: { kty: 'RSA', ...fields } });
  return { privateKey, publicKey: crypto.createPublicKey(privateKey) };
}

const pairs = pairsOfPrimes();
const { generateKeyPairSync } = crypto;
crypto.generateKeyPairSync = (type, options) =>
  type === 'rsa' && JSON.stringify(options) === '{"modulusLength":2048}'
    ? keyPairOf(pairs.next().value)
    : generateKeyPairSync(type, options);
syncBuiltinESMExports();

// Asks every API server for /readyz at the same moment, over and over, until its input closes. Then prints the samples.
// Arguments: a kubeconfig in JSON, and the servers' addresses.
import { readFileSync } from 'node:fs';
import { get } from 'node:https';
import { setTimeout as sleep } from 'node:timers/promises';

const [path, ...addresses] = process.argv.slice(2);
const { clusters, users } = JSON.parse(readFileSync(path, 'utf8'));
const options = {
  ca: Buffer.from(clusters[0].cluster['certificate-authority-data'], 'base64'),
  headers: { authorization: `Bearer ${users[0].user.token}` },
};

function isReady(address) {
  return new Promise((resolve) => {
    get(`https://${address}:6443/readyz`, { ...options, signal: AbortSignal.timeout(5000) }, (response) => {
      response.resume();
      resolve(response.statusCode === 200);
    }).on('error', () => resolve(false));
  });
}

let polling = true;
process.stdin.on('end', () => (polling = false)).resume();
const samples = [];
while (polling) {
  const answers = await Promise.all(addresses.map(isReady));
  samples.push(addresses.filter((_, index) => answers[index]));
  if (samples.length === 1) console.error('polling');
  await sleep(200);
}
console.log(JSON.stringify(samples));

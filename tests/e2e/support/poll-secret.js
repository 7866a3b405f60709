// Reads one Secret from every API server at the same moment, over and over, until its input closes. Then prints each
// sample: a status or an error's code for each server. The kubeconfig is read afresh for each sample.
// Arguments: a kubeconfig in JSON, the Secret's name, and the servers' addresses.
import { readFileSync } from 'node:fs';
import { get } from 'node:https';
import { setTimeout as sleep } from 'node:timers/promises';

const [path, name, ...addresses] = process.argv.slice(2);

function ask(address, { clusters, users }) {
  const options = {
    agent: false,
    ca: Buffer.from(clusters[0].cluster['certificate-authority-data'], 'base64'),
    headers: { authorization: `Bearer ${users[0].user.token}` },
    signal: AbortSignal.timeout(15_000),
  };
  return new Promise((resolve) => {
    get(`https://${address}:6443/api/v1/namespaces/default/secrets/${name}`, options, (response) => {
      response.resume();
      resolve(response.statusCode);
    }).on('error', ({ code }) => resolve(code));
  });
}

let polling = true;
process.stdin.on('end', () => (polling = false)).resume();
const samples = [];
while (polling) {
  const kubeconfig = JSON.parse(readFileSync(path, 'utf8'));
  samples.push(await Promise.all(addresses.map((address) => ask(address, kubeconfig))));
  if (samples.length === 1) console.error('polling');
  await sleep(500);
}
console.log(JSON.stringify(samples));

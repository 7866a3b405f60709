import { readFileSync } from 'node:fs';
import { createServer } from 'node:https';
import { json } from 'node:stream/consumers';
import { KubernetesApi } from '../../../charms/shared/kubernetes/api.js';
import { ubuntuMachine } from '../../../lib/workload/ubuntu/machine.js';

const read = (path: string) => readFileSync(path, 'utf8');

async function userOf(token: string) {
  const [, admin] = /token: (\S+)/.exec(read('/root/.kube/config'));
  if (token === admin) return { username: 'admin', uid: 'admin', groups: ['system:masters'] };
  const api = new KubernetesApi(ubuntuMachine, {
    server: 'https://127.0.0.1:6443',
    ca: read('/root/cdk/ca.crt'),
    token: admin,
  });
  const secrets = await api.list({ apiVersion: 'v1', kind: 'Secret', namespace: 'kube-system' });
  if (!secrets.ok) throw new Error(secrets.message);
  const { data } = secrets.value.find((secret) => secret.data?.password === btoa(token)) ?? {};
  return (
    data && {
      username: atob(data.username),
      uid: atob(data.uid),
      groups: atob(data.groups ?? '')
        .split(',')
        .filter(Boolean),
    }
  );
}

/** On the unit's own address, as the reactive charm's is. */
export function serveOldWebhook(address: string) {
  const pair = { cert: read('/root/cdk/server.crt'), key: read('/root/cdk/server.key') };
  createServer(pair, async (request, response) => {
    try {
      const review = await json(request);
      const user = await userOf(review.spec.token);
      response.setHeader('content-type', 'application/json');
      response.end(JSON.stringify({ ...review, status: { authenticated: Boolean(user), user } }));
    } catch {
      response.writeHead(503).end();
    }
  }).listen(5000, address);
}

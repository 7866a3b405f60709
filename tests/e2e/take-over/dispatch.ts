// The one program behind every fixture charm. The unit's name says which it plays.
import { execFileSync } from 'node:child_process';
import { hash } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { processBoundary } from '../../../lib/juju/process-boundary.js';
import { HookTools } from '../../../lib/juju/tools.js';
import { KubernetesApi } from '../../../charms/shared/kubernetes/api.js';
import { ubuntuMachine as machine } from '../../../lib/workload/ubuntu/machine.js';
import { PythonCharm } from '../../charms/take-over/python-charm.js';
import { commit, readWorld } from '../../charms/take-over/python-juju.js';
import { serveOldWebhook } from './old-webhook.js';

const tools = new HookTools(processBoundary);
const unit = process.env.JUJU_UNIT_NAME ?? '';
const bagsOf = (id: string) => tools.relationUnits(id).flatMap((name) => tools.unitBags(id, [name]));

/** As easyrsa does, it makes the key too. The same request always gets the same answer. */
function pki(directory: string) {
  const openssl = (args: string, ...more: string[]) =>
    execFileSync('openssl', [...args.split(' '), ...more], { cwd: directory, stdio: 'pipe' });
  const request = 'req -x509 -newkey rsa:2048 -nodes -days 365';
  if (!machine.readFile(`${directory}/ca.crt`)) {
    machine.writeFile(`${directory}/README`, 'A CA for a test.\n', 0o644);
    openssl(`${request} -keyout ca.key -out ca.crt -subj /CN=${unit.split('/')[0]}`);
  }
  function issue(name: string, sans: string[] = []) {
    const file = hash('sha256', [name, ...sans].join());
    const names = sans.map((each) => `${/^[\d.]+$/.test(each) ? 'IP' : 'DNS'}:${each}`).join();
    const extensions = ['basicConstraints=CA:FALSE', ...(names ? [`subjectAltName=${names}`] : [])];
    if (!machine.readFile(`${directory}/${file}.crt`)) {
      const signed = `${request} -CA ca.crt -CAkey ca.key -keyout ${file}.key -out ${file}.crt -subj /CN=${name}`;
      openssl(signed, ...extensions.flatMap((each) => ['-addext', each]));
    }
    const path = `${directory}/${file}`;
    return { path, cert: machine.readFile(`${path}.crt`), key: machine.readFile(`${path}.key`) };
  }
  return { ca: machine.readFile(`${directory}/ca.crt`), issue };
}

async function startOnce(service: string, packages: string[], path: string, content: string) {
  if (machine.readFile(path) === content) return;
  await machine.installPackages(packages);
  machine.writeFile(path, content, 0o644);
  await machine.reloadServices();
  await machine.restartService(service);
}

const others = {
  async easyrsa() {
    const { ca, issue } = pki('/var/lib/easyrsa');
    for (const id of tools.relationIds('client')) {
      const answer = { ca, 'client.cert': issue('client').cert, 'client.key': issue('client').key };
      for (const bag of bagsOf(id).filter(({ common_name }) => common_name)) {
        const server = issue(bag.common_name, JSON.parse(bag.sans));
        const clients = Object.keys(JSON.parse(bag.client_cert_requests ?? '{}')).map((name) => {
          const { cert, key } = issue(name);
          return [name, { cert, key }];
        });
        answer[`${bag.unit_name}.server.cert`] = server.cert;
        answer[`${bag.unit_name}.server.key`] = server.key;
        answer[`${bag.unit_name}.processed_client_requests`] = JSON.stringify(Object.fromEntries(clients));
      }
      tools.relationSet(id, 'unit', answer);
    }
  },

  async etcd() {
    const { address } = tools.networkGet('db');
    const { ca, issue } = pki('/var/lib/etcd-pki');
    const [url, { path }, client] = [`https://${address}:2379`, issue('etcd', [address]), issue('client')];
    const tls = `--cert-file=${path}.crt --key-file=${path}.key --trusted-ca-file=/var/lib/etcd-pki/ca.crt --client-cert-auth`;
    const command = `/usr/bin/etcd --data-dir=/var/lib/etcd/data --listen-client-urls=${url} --advertise-client-urls=${url} ${tls}`;
    await startOnce('etcd', ['etcd-server'], '/etc/systemd/system/etcd.service', `[Service]\nExecStart=${command}\n`);
    const bag = {
      connection_string: url,
      version: '3.4.22',
      client_ca: ca,
      client_cert: client.cert,
      client_key: client.key,
    };
    for (const id of tools.relationIds('db')) tools.relationSet(id, 'unit', bag);
  },

  async containerd() {
    for (const id of tools.relationIds('containerd')) {
      const image = bagsOf(id)[0]?.sandbox_image;
      if (!image) continue;
      const cri = `sandbox_image = "${image}"\ndisable_apparmor = true\nrestrict_oom_score_adj = true\n`;
      const config = `version = 2\n[plugins."io.containerd.grpc.v1.cri"]\n${cri}`;
      await startOnce('containerd', ['containerd'], '/etc/containerd/config.toml', config);
      const socket = '"unix:///var/run/containerd/containerd.sock"';
      tools.relationSet(id, 'unit', { socket, runtime: '"remote"', nvidia_enabled: 'false' });
    }
  },

  /** The local machines' own network is the plugin. */
  async calico() {
    for (const id of tools.relationIds('cni').filter((each) => bagsOf(each)[0]?.['kubeconfig-hash'])) {
      tools.relationSet(id, 'unit', { cidr: '10.1.0.0/16', 'cni-conf-file': '10-local.conflist' });
    }
  },
};

async function create(object, token: string) {
  const api = new KubernetesApi(machine, {
    server: 'https://127.0.0.1:6443',
    ca: machine.readFile('/root/cdk/ca.crt'),
    token,
  });
  for (const deadline = Date.now() + 120_000; ; await sleep(500)) {
    const result = await api.create(object);
    if (result.ok || result.reason === 'AlreadyExists' || /already allocated/.test(result.message)) return;
    if (Date.now() > deadline) throw new Error(result.message);
  }
}

async function main() {
  const [script, mode, address] = process.argv.slice(1);
  if (mode === 'webhook') return serveOldWebhook(address);
  if (/(departed|broken|stop|remove|created)$/.test(process.env.JUJU_DISPATCH_PATH)) return;
  const other = others[unit.split('/')[0]];
  if (other) return other().then(() => tools.statusSet('unit', 'active', 'Ready'));
  const around = { machine, create, webhookCommand: `/usr/local/bin/node ${script} webhook` };
  commit(tools, await new PythonCharm(readWorld(tools, unit), around).reconcile());
}

void main();

import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';

export const REGISTRY = 'ghcr.io/canonical/cdk';
export const DNS_ADDRESS = '10.152.183.10';
const SERVER = '192.168.0.4';

const SYSCTL = `net.ipv4.conf.all.forwarding = 1
net.ipv4.conf.all.rp_filter = 1
net.ipv4.neigh.default.gc_thresh1 = 128
net.ipv6.neigh.default.gc_thresh3 = 32768
fs.inotify.max_user_instances = 8192
kernel.panic = 10
vm.overcommit_memory = 1
`;

const CONTAINERD = `version = 2
[plugins."io.containerd.grpc.v1.cri"]
  sandbox_image = "${REGISTRY}/pause:3.9"
  restrict_oom_score_adj = true
  disable_apparmor = true
`;

/** The files of a cluster with one certificate and one token, for a control plane on the first machine. */
export function clusterFiles(scratch) {
  const [key, certificate] = [join(scratch, 'key.pem'), join(scratch, 'cert.pem')];
  const request = `req -x509 -newkey rsa:2048 -nodes -subj /CN=lab -addext subjectAltName=IP:${SERVER},IP:10.152.183.1`;
  execFileSync('openssl', [...request.split(' '), '-keyout', key, '-out', certificate], { stdio: 'ignore' });
  const files = {
    '/root/key.pem': readFileSync(key, 'utf8'),
    '/root/cert.pem': readFileSync(certificate, 'utf8'),
    '/root/tokens.csv': 'lab-token,admin,admin,system:masters\n',
    '/etc/sysctl.d/50-kubernetes.conf': SYSCTL,
    '/etc/containerd/config.toml': CONTAINERD,
    '/root/.kube/config': JSON.stringify({
      clusters: [
        { name: 'lab', cluster: { server: `https://${SERVER}:6443`, 'certificate-authority': '/root/cert.pem' } },
      ],
      users: [{ name: 'lab', user: { token: 'lab-token' } }],
      contexts: [{ name: 'lab', context: { cluster: 'lab', user: 'lab' } }],
      'current-context': 'lab',
    }),
    '/root/kubelet.yaml': JSON.stringify({
      apiVersion: 'kubelet.config.k8s.io/v1beta1',
      kind: 'KubeletConfiguration',
      authentication: { anonymous: { enabled: true } },
      authorization: { mode: 'AlwaysAllow' },
      clusterDomain: 'cluster.local',
      clusterDNS: [DNS_ADDRESS],
      failSwapOn: false,
      protectKernelDefaults: true,
    }),
    '/root/proxy.yaml': JSON.stringify({
      apiVersion: 'kubeproxy.config.k8s.io/v1alpha1',
      kind: 'KubeProxyConfiguration',
      clientConnection: { kubeconfig: '/root/.kube/config' },
      conntrack: { maxPerCore: 0 },
    }),
  };
  return Object.fromEntries(Object.entries(files).map(([path, content]) => [path, { content }]));
}

async function startSnap(machine, channel, name, flags) {
  await machine.sh(`snap install ${name} --classic --channel=${channel}
    snap set ${name} args='${flags}'
    systemctl reset-failed snap.${name}.daemon
    systemctl restart snap.${name}.daemon`);
}

export async function startControlPlane(machine, channel) {
  await machine.sh(`apt-get install -y etcd-server; snap install kubectl --classic --channel=${channel}`);
  await startSnap(
    machine,
    channel,
    'kube-apiserver',
    `--etcd-servers=http://127.0.0.1:2379 --tls-cert-file=/root/cert.pem --tls-private-key-file=/root/key.pem
     --token-auth-file=/root/tokens.csv --authorization-mode=RBAC --service-cluster-ip-range=10.152.183.0/24
     --service-account-key-file=/root/key.pem --service-account-signing-key-file=/root/key.pem
     --service-account-issuer=https://kubernetes.default.svc --kubelet-preferred-address-types=InternalIP`,
  );
  await machine.sh('timeout 60 sh -c "until kubectl get --raw /readyz; do sleep 0.3; done"');
  const client = '--kubeconfig=/root/.kube/config --leader-elect=false';
  await startSnap(machine, channel, 'kube-scheduler', client);
  await startSnap(machine, channel, 'kube-controller-manager', `${client} --root-ca-file=/root/cert.pem`);
}

export async function prepareNode(machine) {
  await machine.sh('sysctl -p /etc/sysctl.d/50-kubernetes.conf; apt-get install -y containerd conntrack');
}

export async function startNode(machine, channel) {
  const flags = `--config=/root/kubelet.yaml --kubeconfig=/root/.kube/config --node-ip=${machine.address}`;
  await startSnap(machine, channel, 'kubelet', `${flags} --cloud-provider=external`);
  await startSnap(machine, channel, 'kube-proxy', '--config=/root/proxy.yaml');
}

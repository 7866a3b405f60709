// On real Kubernetes 1.29, with the bundle's three control-plane units and two workers.
import { execa } from 'execa';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { hookTools } from '../../lib/model/index.js';
import { secondsOf, type Figure } from './figure.js';

const SERVICE = {
  apiVersion: 'v1',
  kind: 'Service',
  metadata: { name: 'bench', annotations: { 'service.beta.kubernetes.io/azure-load-balancer-internal': 'true' } },
  spec: { type: 'LoadBalancer', ports: [{ port: 80 }] },
};
const VNET = 'juju-local/juju-internal-network';

/** Answers at once with what the real tool said the first time, so that the figure is the charm's own time. */
const REPLAY = `#!/bin/sh
# Nothing is kept, so the charm must not take the next run for one that follows a lost commit.
[ "\${0##*/}" != state-set ] || for note in /run/charmkit/*.last-hook; do : >"$note"; done
answer="/run/replay/answers/\${0##*/} $*/answer"
if [ ! -f "$answer" ]; then
  export PATH=\${PATH#*:}
  said=$("\${0##*/}" "$@") || exit
  mkdir -p "\${answer%/*}"
  python3 -c 'import shlex, sys; print("printf %s", shlex.quote(sys.argv[1]))' "$said" >"$answer"
fi
. "$answer"`;

/** By name, what comes first on the hook's `PATH`. */
const TOOLS = { "juju-local's hook tools": '', 'replayed hook tools': '/run/replay:' };

/** Runs in a hook context: the `update-status` that a settled unit has had, then the hook and an empty script by turns. */
const idleHook = (
  path: string,
) => `mkdir -p /run/replay && cat >/run/replay/tool <<'REPLAY' && chmod +x /run/replay/tool
${REPLAY}
REPLAY
for tool in ${hookTools.join(' ')}; do ln -sf tool /run/replay/$tool; done
JUJU_DISPATCH_PATH=hooks/update-status ./dispatch
python3 - "$(python3 -c '
import json, os
def command(argv, tools=""):
    env = {**os.environ, "JUJU_DISPATCH_PATH": "hooks/config-changed", "PATH": tools + os.environ["PATH"]}
    return {"argv": argv, "cwd": ".", "env": env}
print(json.dumps([command(["./dispatch"], "${path}"), command(["./bin/node", "/dev/null"])]))')" 31 <<'MEASURE'
${readFileSync('tests/bench/measure.py', 'utf8')}
MEASURE`;

export async function benchCluster(folder: string): Promise<Figure[]> {
  const juju = async (...args) =>
    (await execa('node', ['bin/juju-local.js', ...args], { env: { JUJU_LOCAL_HOME: join(folder, 'home') } })).stdout;
  const shell = (script) =>
    juju('exec', '--machine', '1', '--', `export KUBECONFIG=/root/.kube/config PATH=$PATH:/snap/bin; ${script}`);
  await juju('bootstrap', '--kubernetes', '1.29');
  try {
    await juju('deploy', './charms/bundle.yaml', '--overlay', './charms/overlays/kubernetes-1.29.yaml', '--trust');
    await juju('wait');
    await juju('azure', 'delete-subnet', `${VNET}/juju-internal-subnet`);
    await juju('azure', 'create-subnet', `${VNET}/apps`, '--prefix', '10.20.0.0/24');
    await shell(`echo '${JSON.stringify(SERVICE)}' | kubectl apply -f -`);

    const toService = await secondsOf(async () => {
      await juju('config', 'azure-integrator', 'subnetName=apps');
      await shell("kubectl wait service/bench --for=jsonpath='{.status.loadBalancer.ingress[0].ip}' --timeout=240s");
    });
    const toAll = toService + (await secondsOf(() => juju('wait')));
    const figures: Figure[] = [
      { name: 'juju config to a working Service', value: toService, unit: 's' },
      { name: 'juju config to all five units', value: toAll, unit: 's' },
    ];
    for (const application of ['kubernetes-control-plane', 'kubernetes-worker']) {
      for (const [tools, path] of Object.entries(TOOLS)) {
        const [{ seconds }, empty] = JSON.parse(
          await juju('exec', '--unit', `${application}/leader`, '--', idleHook(path)),
        );
        const times = `${Math.round(seconds * 1000)} ms against ${Math.round(empty.seconds * 1000)} ms`;
        const name = `idle hook of ${application}, on ${tools}: times an empty Node script (${times})`;
        figures.push({
          name,
          value: seconds / empty.seconds,
          unit: '',
          target: tools.startsWith('replayed') ? 2.5 : undefined,
        });
      }
    }
    return figures;
  } finally {
    await juju('destroy-controller');
  }
}

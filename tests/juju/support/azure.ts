// The Azure stand-in, on a machine of the model: the one place that the other machines are sure to reach.
import { fileURLToPath } from 'node:url';
import { gzipSync } from 'node:zlib';
import {
  addMachine,
  type Azure,
  type AzureTls,
  CA_PATH,
  cloudCredential,
  createAzure,
  createTls,
  machineEnvironment,
} from '../../../lib/local/azure/index.js';
import { bundle } from '../../support/bundle.js';
import type { Model } from './model.js';

const DIRECTORY = '/var/lib/azure-stand-in';

const writing = (path: string, content: string | Uint8Array): string =>
  `echo ${gzipSync(content).toString('base64')} | base64 -d | gunzip >>${path}`;

async function hostOf(model: Model, machine: string): Promise<{ name: string; address: string }> {
  const [name, route] = (await model.onMachine(machine, 'uname -n; ip -4 route show default')).split('\n');
  const device = /dev (\S+)/.exec(route)[1];
  const addresses = await model.onMachine(machine, `ip -4 -o address show dev ${device}`);
  return { name, address: /inet ([\d.]+)/.exec(addresses)[1] };
}

export class AzureStandIn {
  private constructor(
    /** Changes count until `start`. */
    readonly state: Azure,
    private readonly tls: AzureTls,
    private readonly model: Model,
    private readonly machine: string,
  ) {}

  static async on(model: Model, machine: string): Promise<AzureStandIn> {
    const state = createAzure({ host: (await hostOf(model, machine)).address });
    return new AzureStandIn(state, await createTls(state), model, machine);
  }

  /** The integrator's `credentials` option with the newest password. It comes before the model's own credential. */
  credentials(): string {
    return JSON.stringify({ ...cloudCredential(this.state).credential.attrs, endpoint: this.state.endpoint });
  }

  /** Makes a machine a VM of the stand-in, and points it there in place of Azure and its instance metadata. */
  async enrol(model: Model, machine: string): Promise<void> {
    const { name, address } = await hostOf(model, machine);
    addMachine(this.state, name, address);
    const variables = Object.entries(machineEnvironment(this.state, name)).map(([key, value]) => `${key}=${value}\n`);
    const script = [
      'set -e',
      writing('/etc/environment', variables.join('')),
      writing(CA_PATH, this.tls.cert),
      // Keeps the certificate when a package rebuilds the trust store.
      'mkdir -p /usr/local/share/ca-certificates',
      writing('/usr/local/share/ca-certificates/azure-stand-in.crt', this.tls.cert),
    ];
    await model.onMachine(machine, script.join('\n'));
  }

  /** Runs on the Node that `unit`, on the same machine, has in its charm. It starts as soon as that is there. */
  async start(unit: string): Promise<void> {
    const entry = fileURLToPath(new URL('azure-server.ts', import.meta.url));
    const server = await bundle(entry, { format: 'esm', minify: true, external: ['@peculiar/x509'] });
    const node = `/var/lib/juju/agents/unit-${unit.replace('/', '-')}/charm/bin/node`;
    const script = [
      `set -e; mkdir -m 700 ${DIRECTORY}; cd ${DIRECTORY}`,
      writing('server.mjs', server),
      writing('state.json', JSON.stringify({ azure: this.state, tls: this.tls })),
      'systemd-run --unit=azure-stand-in --same-dir -p Restart=always -p RestartSec=1 -p StartLimitIntervalSec=0 ' +
        `/usr/bin/env ${node} server.mjs`,
    ];
    await this.model.onMachine(this.machine, script.join('\n'));
  }
}

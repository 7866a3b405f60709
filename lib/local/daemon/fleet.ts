import type { Server, Socket } from 'node:net';
import type { MachineInfo } from '../../model/index.js';
import { providerId } from '../azure/access.js';
import { addMachine, type Azure, realMachineEnvironment, removeMachine } from '../azure/index.js';
import { CommandError } from '../errors.js';
import type { MachineHost } from '../machines/index.js';
import { listen } from '../sockets.js';
import { bootFiles, Guest } from './guest.js';

export interface Cloud {
  host: MachineHost;
  azure: Azure;
  /** The stand-in's certificate, which every machine trusts. */
  certificate: string;
}

/** The machines behind the model's machine ids, each also a VM in the Azure stand-in. */
export class Fleet {
  readonly #guests = new Map<string, Guest>();
  readonly #servers = new Map<string, Server>();

  constructor(
    readonly cloud: Cloud,
    readonly charmStore: string,
    readonly serve: (machine: string, socket: Socket) => Promise<void>,
  ) {}

  find(id: string): Guest | undefined {
    return this.#guests.get(id);
  }

  get(id: string): Guest {
    const guest = this.find(id);
    if (!guest) throw new CommandError(`machine ${id} is not running`);
    return guest;
  }

  async create({ id, hostname, base }: MachineInfo): Promise<Guest> {
    const { host, azure, certificate } = this.cloud;
    const environment = Object.entries(realMachineEnvironment(azure, hostname)).map(
      ([name, value]) => `${name}=${value}\n`,
    );
    const machine = await host.create({
      hostname,
      files: { ...bootFiles(id, base), '/etc/environment': { content: environment.join('') } },
      trustedCertificates: [certificate],
      providerId: providerId(azure, hostname),
    });
    addMachine(azure, hostname, machine.address);
    const guest = new Guest(id, machine, this.charmStore);
    this.#guests.set(id, guest);
    this.#servers.set(id, await listen(guest.socket, (socket) => this.serve(id, socket)));
    return guest;
  }

  async destroy(id: string): Promise<void> {
    const machine = this.find(id)?.machine;
    if (!machine) return;
    this.#servers.get(id)?.close();
    this.#servers.delete(id);
    this.#guests.delete(id);
    await machine.destroy();
    removeMachine(this.cloud.azure, machine.hostname);
  }
}

import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { BinaryCache, cacheDirectory, corednsEntry, systemEntry } from './cache.js';
import { childCgroups, createCgroups, delegateControllers } from './cgroups.js';
import { checkSpec, machineFiles } from './files.js';
import { goEntry, goPrograms, REAL_PROGRAMS_VARIABLE } from './go-programs.js';
import { buildImages } from './images.js';
import { ON_HOST_NETWORK, readIsolation } from './isolation.js';
import { NamespaceMachine, type SharedDirectories } from './machine.js';
import { nextSlot, NO_CNI_VARIABLE } from './network.js';
import { buildPackages } from './packages.js';
import { createStore, listenOnBridge } from './store.js';
import type { MachineHost } from './types.js';

/** Opens the host of the machines. Only the process that `launchIsolated` started with this directory may call it. */
export function openMachineHost(relativeDirectory: string): MachineHost {
  const directory = resolve(relativeDirectory);
  const isolation = readIsolation(directory);
  // Outside the private namespaces, making a machine would add links and mounts to the host.
  if (!isolation || !existsSync('/proc/sys/net/ipv4/conf/juju0')) {
    throw new Error(`the machines in ${directory} can be opened only by the process that launchIsolated started`);
  }
  const cache = new BinaryCache(cacheDirectory(), ON_HOST_NETWORK);
  const store = createStore(cache);
  const podNetwork = process.env[NO_CNI_VARIABLE] ? 'none' : 'bridge';
  const slots = new Map<string, number>();
  let lastSlot: number | undefined;
  let preparing: Promise<SharedDirectories> | undefined;
  let listening: Promise<string> | undefined;

  const prepare = async (): Promise<SharedDirectories> => {
    const [system, coredns] = await Promise.all([cache.ensure(systemEntry()), cache.ensure(corednsEntry())]);
    const images = join(directory, 'images');
    const real = goPrograms(process.env[REAL_PROGRAMS_VARIABLE]?.split(',').filter(Boolean) ?? []);
    const built = real.map((program) => ({ ...program, directory: cache.path(goEntry(program)) }));
    const packages = join(directory, 'packages');
    await Promise.all([buildImages(images, system, coredns, built), buildPackages(packages, system)]);
    createCgroups(isolation.cgroups);
    delegateControllers(isolation.cgroups);
    return { cache: cache.directory, system, images, packages };
  };

  return {
    async create(spec) {
      checkSpec(spec);
      const { hostname } = spec;
      preparing ??= prepare().catch((error: unknown) => {
        preparing = undefined;
        throw error;
      });
      const shared = await preparing;
      const storeUrl = await (listening ??= listenOnBridge(store));

      if (slots.has(hostname)) throw new Error(`there is already a machine named ${hostname}`);
      const slot = nextSlot(new Set(slots.values()), lastSlot);
      slots.set(hostname, (lastSlot = slot.number));
      const machine = new NamespaceMachine(spec, {
        directory: join(directory, 'hosts', hostname),
        slot,
        podNetwork,
        shared,
        cgroups: childCgroups(isolation.cgroups, hostname),
        release: () => slots.delete(hostname),
      });
      try {
        await machine.install(machineFiles(spec, slot, storeUrl, existsSync('/proc/sys/net/bridge'), podNetwork));
      } catch (error) {
        await machine.destroy();
        throw error;
      }
      return machine;
    },
    close() {
      store.close();
      store.closeAllConnections();
    },
  };
}

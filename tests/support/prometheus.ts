import { fileURLToPath } from 'node:url';
import { BinaryCache, cacheDirectory } from '../../lib/local/machines/cache.js';
import { asset } from '../../lib/local/machines/system.js';

export const PROMETHEUS = {
  name: 'prometheus',
  title: 'Prometheus and promtool',
  script: fileURLToPath(new URL('fetch-prometheus.sh', import.meta.url)),
  args: [asset('scripts/apt.sh')],
};

/** Gives the folder with `prometheus` and `promtool`. */
export const fetchPrometheus = (): Promise<string> => new BinaryCache(cacheDirectory()).ensure(PROMETHEUS);

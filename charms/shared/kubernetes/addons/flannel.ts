import { template, type Stop } from 'charmkit';
import type { KubeObject } from '../api.js';
import { API_PORT } from '../paths.js';
import { converge } from './addon.js';
import { flannelImage } from './images.js';
import { MANIFEST } from './manifest.js';
import { withTitle, type Cluster } from './cluster.js';

const ADDON = 'flannel';

const render = template<{ image: string; networkConfig: string; apiPort: string }>(
  import.meta.url,
  './templates/flannel.yaml.hbs',
  MANIFEST,
);

/** VXLAN, since Azure neither routes pod addresses nor passes IP-in-IP. */
export function convergeFlannel(cluster: Cluster, range: string, registry: string): Promise<Stop | undefined> {
  return withTitle(ADDON, () => {
    const networkConfig = JSON.stringify({ Network: range, Backend: { Type: 'vxlan' } });
    const values = { image: flannelImage(registry), networkConfig, apiPort: String(API_PORT) };
    return converge(cluster, { name: ADDON, objects: render.parsed(values) as KubeObject[] });
  });
}

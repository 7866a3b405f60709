// Builds the real Go programs that the end-to-end tests run, into the binary cache.
import { fetchBinaries } from '../dist/lib/local/machines/index.js';

await fetchBinaries([], console.log, ['cloud-controller-manager', 'flannel', 'metrics-server']);

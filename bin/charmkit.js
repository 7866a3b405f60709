#!/usr/bin/env node
import { main } from '../dist/lib/cli/main.js';

// The quick start is made of the Kubernetes charms, which lib/ knows nothing of.
await main({ quickstart: () => import('../dist/charms/demo/quickstart/main.js') });

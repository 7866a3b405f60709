// Runs on a machine of the model, and serves the stand-in whose state is in the working directory.
import { readFileSync } from 'node:fs';
import { restoreAzure } from '../../../lib/local/azure/operations.js';
import { serveAzure } from '../../../lib/local/azure/server.js';

const { azure, tls } = JSON.parse(readFileSync('state.json', 'utf8'));
await serveAzure(restoreAzure(azure), tls);

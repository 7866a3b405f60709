// The end-to-end tests give the same configs to the real program.
import { expect, test } from '@jest/globals';
import { execFileSync } from 'node:child_process';
import { createAzure } from '../../lib/local/azure/index.js';
import { asset } from '../../lib/local/machines/system.js';
import { controllerManagerError } from '../../charms/demo/simulated/cloud-config.js';
import { CLOUD_CONFIGS } from './support/cloud-configs.js';

test.each(CLOUD_CONFIGS)("with %j, cloud-controller-manager's placeholder and simulation say: %s", (extra, verdict) => {
  const config = { cloud: 'AzureStackCloud', vmType: 'standard', loadBalancerSku: 'standard', ...extra };
  const input = JSON.stringify(config, null, 2);
  const placeholder = execFileSync('awk', ['-f', asset('placeholders/usr/lib/cloud-config.awk')], { input }).toString();
  const refusals = [placeholder, controllerManagerError(createAzure(), config)];
  expect(refusals.map((refusal) => (refusal ? 'refused' : 'loaded'))).toEqual([verdict, verdict]);
});

// The stand-ins and the charms each hold their own facts. These tests say where the two disagree.
import { expect, test } from '@jest/globals';
import { KUBERNETES_IDENTITY_VARIABLE } from '../../charms/shared/azure/account.js';
import { ENDPOINT_VARIABLE, TRUST_STORE } from '../../charms/shared/azure/clouds.js';
import { METADATA_VARIABLE } from '../../charms/shared/azure/metadata.js';
import { nameProblem as charmsProblem } from '../../charms/shared/azure/names.js';
import * as images from '../../charms/shared/kubernetes/addons/images.js';
import { sandboxImage } from '../../charms/shared/kubernetes/components/containerd.js';
import { CA_PATH, createAzure, realMachineEnvironment } from '../../lib/local/azure/index.js';
import { nameProblem } from '../../lib/local/azure/names.js';
import { IMAGE_NAMES } from '../../lib/local/machines/image-names.js';

test('local machines have every image that the charms ask for', () => {
  const asked = [
    ...[images.DEFAULT_REGISTRY, images.RETIRED_REGISTRY, 'registry.k8s.io'].flatMap((registry) => [
      sandboxImage(registry),
      images.flannelImage(registry),
      ...Object.values(images.dnsImages(registry)),
    ]),
    ...Object.keys(images.AZURE_PATCHES).flatMap((minor) =>
      ['cloud-controller-manager', 'cloud-node-manager'].map((program) => images.azureImage(program, Number(minor))),
    ),
  ];
  expect(Object.values(IMAGE_NAMES).flat()).toEqual(expect.arrayContaining(asked));
});

test('a local machine sets every variable that keeps the charms away from the real Azure', () => {
  expect(Object.keys(realMachineEnvironment(createAzure(), 'vm'))).toEqual(
    expect.arrayContaining([METADATA_VARIABLE, ENDPOINT_VARIABLE, KUBERNETES_IDENTITY_VARIABLE]),
  );
  expect(CA_PATH).toBe(TRUST_STORE);
});

test.each(['resource group', 'virtual network', 'subnet', 'security group'] as const)(
  'the stand-in and the charms allow the same %s names',
  (kind) => {
    const long = [64, 65, 80, 81, 90, 91].map((length) => 'a'.repeat(length));
    const names = ['', 'a', 'a_', '_a', 'a.', 'a-', '-a', 'A.b-9', 'a b', 'é', 'a(b)', 'a/b', ...long];
    expect(names.filter((name) => nameProblem(kind, name))).toEqual(names.filter((name) => charmsProblem(kind, name)));
  },
);

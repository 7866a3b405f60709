import { expect, test } from '@jest/globals';
import { objectsOf, releaseId, USUAL } from '../../../../../charms/shared/kubernetes/addons/cloud/manifests.js';
import { isWorkload } from '../../../../../charms/shared/kubernetes/addons/objects.js';

const PROXY = 'http://me:pa$(ss)@squid.test:3128';
const direct = {
  minor: 34,
  config: { useInstanceMetadata: true },
  proxy: { http: '', https: '', noProxy: '127.0.0.1' },
  clusterName: 'k8s',
  application: 'plane',
  node: 'a',
  replicas: 1,
  salt: 'salt',
};
const proxied = { ...direct, proxy: { http: '', https: PROXY, noProxy: 'corp.test, 10.0.0.0/8' } };

/** Each pod's environment, as a kubelet would work it out. */
function environments(cloud: typeof direct): Record<string, string>[] {
  const objects = objectsOf(cloud, USUAL);
  const { data } = objects.find(({ kind }) => kind === 'Secret');
  return objects.filter(isWorkload).map(({ spec }) => {
    const known = { KUBERNETES_SERVICE_HOST: '10.152.183.1' };
    for (const { name, value, valueFrom } of spec.template.spec.containers[0].env) {
      if (valueFrom?.secretKeyRef) known[name] = atob(data[valueFrom.secretKeyRef.key]);
      else known[name] = value?.replace(/\$\((\w+)\)/g, (_, other) => known[other]);
    }
    return known;
  });
}

test("both controllers get Juju's proxy, but not for the API server or the instance metadata", () => {
  const wanted = { HTTPS_PROXY: PROXY, NO_PROXY: 'localhost,corp.test,10.0.0.0/8,10.152.183.1,169.254.169.254' };
  expect(environments(proxied)).toMatchObject([wanted, wanted]);
  expect(JSON.stringify(objectsOf(proxied, USUAL).filter(isWorkload))).not.toContain('squid');
  expect(JSON.stringify(environments(direct))).not.toContain('PROXY');
});

test('a proxy makes a new release, and another replica or leader does not', () => {
  expect(releaseId(proxied)).not.toBe(releaseId(direct));
  expect(releaseId({ ...direct, replicas: 3, node: 'b' })).toBe(releaseId(direct));
});

test("both controllers trust the machine's CA roots", () => {
  const files = objectsOf(direct, USUAL)
    .filter(isWorkload)
    .map(({ spec: { template } }, index) => {
      const { name, mountPath } = template.spec.containers[0].volumeMounts.find((each) => each.name === 'host-certs');
      const { hostPath } = template.spec.volumes.find((each) => each.name === name);
      return environments(direct)[index].SSL_CERT_FILE.replace(mountPath, hostPath.path);
    });
  expect(files).toEqual(Array(2).fill('/etc/ssl/certs/ca-certificates.crt'));
});

import { expect, test } from '@jest/globals';
import { flagCheck, mergeFlags, ownFlags, readExtraArgs } from '../../../../../charms/shared/kubernetes/flags/index.js';

const logged = (error) => `E1225 06:32:35.118952   15207 run.go:72] "command failed" err=${JSON.stringify(error)}\n`;

/** The errors are those that Kubernetes 1.34.3 prints. */
function check(component, text, errorFor) {
  const run = async (_, args) => {
    const stderr = errorFor(args.join(' ')) || '';
    const stdout = args[0] === '--help' ? 'one of: AlwaysPullImages, NodeRestriction.' : 'Kubernetes v1.34.3\n';
    return { ended: 'exited', exitCode: stderr ? 1 : 0, stdout, stderr };
  };
  return flagCheck(component, mergeFlags([ownFlags({ own: 1 }), readExtraArgs(component, 'extra', text)]))({ run });
}

test('a rejected flag is named, with its option and the version', async () => {
  const usage = 'Usage:\n  kube-apiserver [flags]\nError: unknown flag: --cloud-provider\n';
  expect(await check('kube-apiserver', 'v=1 cloud-provider=external', (args) => /cloud/.test(args) && usage)).toBe(
    'extra has --cloud-provider, but kube-apiserver 1.34.3 rejects it (unknown flag: --cloud-provider); ' +
      'correct it or take it out',
  );
});

test("a flag of the charm's own is not blamed on the operator", async () => {
  const error = logged('failed to parse kubelet flag: unknown flag: --own');
  expect(await check('kubelet', 'v=1', (args) => /own/.test(args) && error)).toContain("the charm's own flags");
});

test('what `--version` lets through is caught too: gates of the kubelet, and admission plugins', async () => {
  const kubelet = (args) =>
    !args.endsWith('--version') &&
    logged(
      /Nope/.test(args)
        ? 'failed to set feature gates from initial flags-based config: unrecognized feature gate: Nope'
        : 'failed to load kubelet config file, path: /dev/null/none',
    );
  expect(await check('kubelet', 'feature-gates=Nope=true', kubelet)).toContain('(unrecognized feature gate: Nope)');
  expect(await check('kubelet', 'feature-gates=Known=true', kubelet)).toBeUndefined();

  const plugins = (name) => check('kube-apiserver', `enable-admission-plugins=${name}`, () => false);
  expect(await plugins('PodSecurityPolicy')).toContain('unknown admission plugin PodSecurityPolicy');
  expect(await plugins('AlwaysPullImages')).toBeUndefined();
});

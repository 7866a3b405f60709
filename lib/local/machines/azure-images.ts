import { azureImage } from '../../../charms/shared/kubernetes/addons/images.js';

/** What the first release's charms ask for. Local machines run those too, before a refresh. */
const FIRST_RELEASE: Readonly<Record<number, [folder: string, tag: string]>> = {
  30: ['oss', 'v1.30.5'],
  31: ['oss', 'v1.31.1'],
  32: ['oss', 'v1.32.8'],
  33: ['oss', 'v1.33.3'],
  34: ['oss/v2', 'v1.34.3'],
  35: ['oss/v2', 'v1.35.5'],
};

/** Every name that one of Azure's two programs may be asked for by, on this minor version of Kubernetes. */
export function azureImageNames(program: string, minor: number): string[] {
  const [folder, tag] = FIRST_RELEASE[minor] ?? [];
  const former = folder ? [`mcr.microsoft.com/${folder}/kubernetes/azure-${program}:${tag}`] : [];
  return [azureImage(program, minor), ...former];
}

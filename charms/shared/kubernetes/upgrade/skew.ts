// Kubernetes' version skew policy, as reasons against an upgrade. Pure.
// https://kubernetes.io/releases/version-skew-policy/
import { minorOf } from '../version.js';

/** How many minor versions a kubelet may be behind an API server. */
const KUBELET_LAG = 3;

export interface Versioned {
  name: string;
  /** Such as `1.34.3`. */
  version: string;
}

export interface Versions {
  apiServers: readonly Versioned[];
  kubelets: readonly Versioned[];
}

const minor = ({ version }: Versioned): number => minorOf(version) ?? 0;
const oldestFirst = (all: readonly Versioned[]): Versioned[] => all.toSorted((a, b) => minor(a) - minor(b));

/** Why a control plane cannot go from one minor version to another, whatever the cluster runs. */
export function minorChangeProblem(from: number, to: number): string | undefined {
  if (to < from) return `a control plane cannot go back from 1.${from}; set channel to 1.${from} again`;
  if (to > from + 1) return `a control plane cannot skip a minor version; set channel to 1.${from + 1} first`;
  return undefined;
}

export function controlPlaneSkew(to: number, { apiServers, kubelets }: Versions): string | undefined {
  const problem = oldestFirst(apiServers)
    .map((server) => minorChangeProblem(minor(server), to))
    .find(Boolean);
  const [oldest] = oldestFirst(kubelets);
  if (problem || !oldest || minor(oldest) >= to - KUBELET_LAG) return problem;
  return (
    `Node ${oldest.name} runs ${oldest.version}, and a kubelet may be only ${KUBELET_LAG} minor versions behind; ` +
    `upgrade the workers to 1.${to - KUBELET_LAG} or later first`
  );
}

/** A worker may skip minor versions, or go back. */
export function workerSkew(to: number, { apiServers }: Versions): string | undefined {
  const behind = apiServers.find((server) => minor(server) < to);
  if (behind) {
    return (
      `the API server at ${behind.name} runs ${behind.version}, and a kubelet must not be newer; ` +
      `upgrade the control plane to 1.${to} first`
    );
  }
  const newest = oldestFirst(apiServers).at(-1);
  if (!newest || minor(newest) <= to + KUBELET_LAG) return undefined;
  return (
    `the API server at ${newest.name} runs ${newest.version}, and a kubelet may be only ${KUBELET_LAG} minor ` +
    `versions behind; set channel to 1.${minor(newest) - KUBELET_LAG} or later`
  );
}

// Juju gives an unset option the new charm's default at a refresh, and a running cluster must not change because of
// that. So each set of defaults is a numbered edition, and a cluster keeps the one that it was founded with.

/** The defaults of the first release, which recorded no edition, and of the Python charms. */
export const FIRST_EDITION = 1;
/** The defaults of a cluster that is founded today. */
export const CURRENT_EDITION = 3;

/** Each default that has moved, with the edition that brought it. */
const INTRODUCED_IN = {
  'ghcr-registry': 2,
  'systemd-cgroups': 2,
  'runtime-proxy': 2,
  flannel: 2,
  'patient-etcd': 2,
  'public-address': 2,
  backups: 2,
  'metrics-server': 3,
  'azure-disk': 3,
};

export interface HasEdition {
  /** Absent for the first edition, so that its settings are the same value to old and new units. */
  edition?: number;
}

export function takesDefault({ edition = FIRST_EDITION }: HasEdition, name: keyof typeof INTRODUCED_IN): boolean {
  return edition >= INTRODUCED_IN[name];
}

/** For an application's settings. `running` are those that its kubelet has run with; until then it follows its cluster. */
export function editionOf(clusterEdition: number, running: HasEdition | undefined): HasEdition['edition'] {
  if (running) return running.edition;
  return clusterEdition === FIRST_EDITION ? undefined : clusterEdition;
}

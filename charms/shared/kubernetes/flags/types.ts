export type Component = 'kube-apiserver' | 'kube-controller-manager' | 'kube-scheduler' | 'kubelet' | 'kube-proxy';

/** One item of a `*-extra-args` option. A `null` value removes the flag. */
export interface FlagEdit {
  name: string;
  value: string | null;
}

/** The edits of one source. It is plain JSON, so it can go in a charm's settings. */
export interface FlagLayer {
  /** The option's name, or one of the charm's own sources. */
  origin: string;
  edits: readonly FlagEdit[];
}

/** One argument of a process. */
export interface Flag {
  name: string;
  value: string;
  /** More than one when several sources add to a list. */
  origins: readonly string[];
}

/** The origin of what the charm sets by itself. */
export const CHARM = 'charm';

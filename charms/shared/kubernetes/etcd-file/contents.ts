/** The key under which a unit says, just before a snapshot, which cluster this is. Kubernetes keeps to `/registry`. */
export const STAMP_KEY = '/charmkit/stamp';

/** What a snapshot holds. */
export interface Contents {
  /** Of the whole file, as `sha256sum` gives it. */
  sha256: string;
  bytes: number;
  revision: number;
  keys: number;
  /** The value of `STAMP_KEY`. */
  stamp?: string;
  /** The CA certificates that the cluster gave its pods, as PEM. */
  authorities: string[];
  /** The names of the keys that its objects are encrypted with. */
  encryptionKeys: string[];
}

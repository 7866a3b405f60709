import type { Address } from '../programs/config.js';

/** The paths that the exporter answers on. */
export const EXPORTER_PATHS = { health: '/healthz', own: '/metrics', etcd: '/metrics/etcd' };

export interface EtcdSource {
  /** This unit's member. */
  name: string;
  clientUrl: string;
  peerUrl: string;
  caFile: string;
  certFile: string;
  keyFile: string;
}

export interface ExporterConfig {
  listen: Address;
  /** Files in Prometheus's text format, which are passed on as they are. */
  textFiles: readonly string[];
  /** PEM files. */
  certificates: readonly string[];
  etcd?: EtcdSource;
}

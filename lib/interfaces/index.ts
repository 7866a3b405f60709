// The packer leaves out each module of this folder that a charm does not use. So none may act as it loads, except to
// declare its own schemas.
export { provideCertificates } from './certificate-authority.js';
export { requestCertificate } from './certificate-request.js';
export type { CertificateRequest, UnitCertificate } from './certificate-request.js';
export { cosAgent, provideTelemetry } from './cos-agent.js';
export type { RuleGroup, Telemetry } from './cos-agent.js';
export { provideDatabase } from './database-clients.js';
export type { DatabaseClient, DatabaseOffer } from './database-clients.js';
export { requestDatabase } from './database-request.js';
export type { DatabaseAccess } from './database-request.js';
export { database } from './database.js';
export { ingress, requestIngress } from './ingress.js';
export type { IngressRequest } from './ingress.js';
export { provideS3, requestS3, s3 } from './s3.js';
export type { S3Request, S3Storage } from './s3.js';
export { tlsCertificates } from './tls-certificates.js';

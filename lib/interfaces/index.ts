// The packer leaves out each module of this folder that a charm does not use. So none may act as it loads, except to
// declare its own schemas.
export { cosAgent, provideTelemetry } from './cos-agent.js';
export type { RuleGroup, Telemetry } from './cos-agent.js';
export { ingress, requestIngress } from './ingress.js';
export type { IngressRequest } from './ingress.js';
export { provideS3, requestS3, s3 } from './s3.js';
export type { S3Request, S3Storage } from './s3.js';

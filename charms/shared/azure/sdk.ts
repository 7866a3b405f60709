// All that the charms use of the Azure SDK. The build bundles this module, so that an installed charmkit does not need
// the SDK's packages. Import it as '#azure-sdk', which is that bundle.
export { AuthorizationManagementClient } from '@azure/arm-authorization';
export { ResourceManagementClient, type GenericResource } from '@azure/arm-resources';
export { createHttpHeaders, createPipelineRequest, isRestError, type HttpClient } from '@azure/core-rest-pipeline';
export { ClientSecretCredential } from '@azure/identity';

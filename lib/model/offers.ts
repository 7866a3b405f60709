import { proxyApplication } from './cross-model.js';
import { APPLICATION_NAME } from './deployment.js';
import { endsFor } from './membership.js';
import { removeApplication, removeRelation } from './removal.js';
import type { Application } from './state.js';
import { ModelError, type Endpoint, type OfferInfo, type SaasInfo } from './types.js';
import { applicationStatus } from './views.js';
import type { World } from './world.js';

/** `[controller:][user/]model.offer[:endpoint]`. */
const OFFER_URL = /^(?:([^:/.]+):)?(?:([^:/]+)\/)?([a-z0-9][a-z0-9-]*)\.([a-z][a-z0-9-]*)(?::([\w-]+))?$/;

export function isOfferUrl(text: string): boolean {
  return OFFER_URL.test(text);
}

function endpointsOf(application: Application, names: readonly string[]): Endpoint[] {
  return names.flatMap((name) => application.charm.endpoints.get(name) ?? []);
}

export function offersOf(world: World): OfferInfo[] {
  return [...world.state.applications.values()].flatMap((application) =>
    [...(application.offers ?? [])].map(([name, endpoints]) => ({
      name,
      url: `admin/${world.state.settings.name}.${name}`,
      application: application.name,
      endpoints: endpointsOf(application, endpoints),
      relations: world
        .relationsOf(application)
        .filter((relation) => {
          const { proxy } = world.party(endsFor(relation, application.name).remote.application);
          return proxy?.of === 'consumer' && proxy.offer === name;
        })
        .map(({ id }) => id),
    })),
  );
}

function findOffer(world: World, name: string): OfferInfo {
  const offer = offersOf(world).find((each) => each.name === name);
  if (!offer) throw new ModelError(`application offer "admin/${world.state.settings.name}.${name}" not found`);
  return offer;
}

/** `spec` is `app:endpoint[,endpoint]`. Offering a name again changes its endpoints. */
export function addOffer(world: World, spec: string, givenName?: string): OfferInfo {
  const [, applicationName, list] = /^([^:]+):([^:]+)$/.exec(spec) ?? [];
  if (applicationName === undefined || list === undefined) {
    throw new ModelError('endpoints must conform to format "<application-name>:<endpoint-name>[,...]"');
  }
  const application = world.application(applicationName);
  const name = givenName ?? application.name;
  const refuse = (reason: string): Error => new ModelError(`cannot add application offer "${name}": ${reason}`);
  if (!APPLICATION_NAME.test(name)) throw refuse(`offer name "${name}" not valid`);
  if (offersOf(world).some((offer) => offer.name === name && offer.application !== application.name)) {
    throw refuse('application offer already exists');
  }
  const endpoints = list.split(',');
  for (const wanted of endpoints) {
    const endpoint = application.charm.endpoints.get(wanted);
    if (!endpoint) throw refuse(`application "${application.name}" has no "${wanted}" relation`);
    if (endpoint.scope !== 'global')
      throw refuse(`can only offer endpoints with global scope, provided scope "container"`);
  }
  (application.offers ??= new Map()).set(name, endpoints);
  return findOffer(world, name);
}

export function removeOffer(world: World, name: string, force: boolean): void {
  const { application, relations } = findOffer(world, name);
  if (relations.length > 0 && !force) {
    const count = `${relations.length} relation${relations.length === 1 ? '' : 's'}`;
    throw new ModelError(`cannot delete application offer "${name}": offer has ${count}`);
  }
  for (const id of relations) removeRelation(world, world.relation(id), false);
  world.application(application).offers?.delete(name);
}

export function checkNotConsumed(world: World, application: string): void {
  const count = offersOf(world).flatMap((offer) => (offer.application === application ? offer.relations : [])).length;
  if (count === 0) return;
  const consumers = `${count} consumer${count === 1 ? '' : 's'}`;
  throw new ModelError(`cannot destroy application "${application}": application is used by ${consumers}`);
}

/** Gives the offer's name in this model, with the URL's endpoint if it has one. Consuming twice is harmless. */
export function consume(world: World, url: string, alias?: string): string {
  const [, controller, user = 'admin', model, offerName, endpoint] = OFFER_URL.exec(url) ?? [];
  if (offerName === undefined) throw new ModelError(`application offer URL "${url}" is not [user/]model.offer`);
  const { controller: own = 'local' } = world.state.settings;
  if ((controller ?? own) !== own) throw new ModelError(`controller ${controller} not found`);
  const far = [...world.models.values()].find(({ state }) => state.settings.name === model && user === 'admin');
  if (!far) throw new ModelError(`model "${user}/${model}" not found`);
  const offer = findOffer(far, offerName);
  if (far === world) throw new ModelError('cannot consume an offer from the same model');
  const name = alias ?? offer.name;
  const proxy = {
    model: far.state.settings.uuid,
    application: offer.application,
    offer: offer.name,
    url: `${own}:${offer.url}`,
  };
  const refuse = (reason: string): Error => new ModelError(`cannot add saas application "${name}": ${reason}`);
  if (!APPLICATION_NAME.test(name)) throw refuse(`name "${name}" not valid`);
  const existing = world.state.applications.get(name);
  if (existing && !existing.proxy) throw refuse('local application with same name already exists');
  if (existing && (existing.proxy?.url !== proxy.url || existing.proxy.model !== proxy.model)) {
    throw refuse('saas application already exists');
  }
  if (!existing) world.state.applications.set(name, proxyApplication(name, { ...proxy, of: 'offer' }, offer.endpoints));
  return endpoint === undefined ? name : `${name}:${endpoint}`;
}

export function saasOf(world: World): SaasInfo[] {
  return [...world.state.applications.values()].flatMap(({ name, life, charm, proxy }) => {
    if (proxy?.of !== 'offer' || proxy.deleted) return [];
    const far = world.models.get(proxy.model);
    const offered = far?.state.applications.get(proxy.application);
    const status =
      far && offered?.offers?.has(proxy.offer)
        ? applicationStatus(far, offered)
        : world.status('terminated', 'offer has been removed');
    return [{ name, life, status, url: proxy.url, endpoints: [...charm.endpoints.values()] }];
  });
}

/** By force, or if its offer is gone, it is deleted at once. This model's units still run their last relation hooks. */
export function removeSaas(world: World, name: string, force: boolean): void {
  const status = saasOf(world).find((saas) => saas.name === name)?.status;
  const application = world.state.applications.get(name);
  if (!status || !application?.proxy) throw new ModelError(`saas application "${name}" not found`);
  if (force || status.current === 'terminated') {
    application.proxy.deleted = true;
    for (const relation of world.relationsOf(application)) endsFor(relation, name).local.inScope.clear();
  }
  removeApplication(world, application, false);
}

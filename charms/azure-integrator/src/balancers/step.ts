// The leader's work for `lb-consumers`: record each load balancer, make it, answer, and remove it when nobody asks.
import { blocked, waiting, type Stop } from 'charmkit';
import type { Account } from '../../../shared/azure/account.js';
import { AzureFailure, attempt } from '../../../shared/azure/failure.js';
import { readInstance } from '../../../shared/azure/index.js';
import type { NetworkNames } from '../../../shared/azure/network.js';
import { addressGiven, encodeResponse, responseKey } from '../../../shared/interfaces/loadbalancer-provider.js';
import type { BalancerResponse } from '../../../shared/interfaces/loadbalancer-provider.js';
import type { StepContext, BalancerRecord } from '../declaration.js';
import { connect, routeOf, stopFor } from '../connection.js';
import { sameOrigin, titleOf, type Feasible, type Order } from './orders.js';
import type { Provisioner } from './provision.js';

async function provisioner(context: StepContext, account: Account, names: NetworkNames): Promise<Provisioner> {
  const home = await readInstance(context.machine);
  if ('problem' in home) throw new AzureFailure('unavailable', home.problem);
  const { Provisioner } = await import('./provision.js');
  return new Provisioner(await connect(routeOf(context), account), home, names, context.model.uuid);
}

/** One run of the step. It changes copies of the records and the responses, and stores them at the end. */
export class BalancersRun {
  private readonly records: Record<string, BalancerRecord>;
  /** By relation, then by key. */
  private readonly responses: Record<string, Record<string, string>> = {};
  private readonly stops: Stop[] = [];
  private azure?: Promise<Provisioner>;

  constructor(
    private readonly context: StepContext,
    private readonly account: Account,
    private readonly names: NetworkNames,
    private readonly orders: readonly Order[],
  ) {
    const { balancers = {}, responses = {} } = context.pendingAppState();
    this.records = structuredClone(balancers);
    for (const { id } of context.relations['lb-consumers']) {
      const asked = orders.filter(({ relation }) => relation === id).map(({ name }) => responseKey(name));
      const before = Object.entries(responses[id] ?? context.state.foundResponses?.[id] ?? {});
      this.responses[id] = Object.fromEntries(before.map(([key, text]) => [key, asked.includes(key) ? text : '']));
    }
  }

  private inAzure<T>(work: (provisioner: Provisioner) => Promise<T>): Promise<T | AzureFailure> {
    return attempt(async () => work(await (this.azure ??= provisioner(this.context, this.account, this.names))));
  }

  private addressGiven({ relation, name, hash }: Order): string | undefined {
    return addressGiven(this.responses[relation]?.[responseKey(name)], hash);
  }

  private respond({ relation, name, hash }: Order, response: Omit<BalancerResponse, 'hash'>): void {
    (this.responses[relation] ??= {})[responseKey(name)] = encodeResponse({ ...response, hash });
  }

  /**
   * Records a failure. A consumer that already has an address keeps it, since its load balancer still runs; only the
   * status shows the failure.
   */
  private fail(order: Order, stop: Stop, error: BalancerResponse['error']): void {
    this.stops.push(stop);
    if (stop.kind === 'waiting' || this.addressGiven(order)) return;
    const address = Object.values(this.records).find((record) => sameOrigin(record, order))?.address;
    this.respond(order, { address, error });
  }

  /**
   * Creates nothing until Juju has committed the record. Otherwise a failed hook could leave a load balancer that
   * nobody removes.
   */
  private async provide(order: Order & Feasible): Promise<void> {
    const { relation, application, name, hash, balancer } = order;
    const inherited = this.addressGiven(order) === undefined ? undefined : hash;
    const before = this.records[balancer] ?? { securityGroups: [], inherited };
    const record = (this.records[balancer] = { ...before, relation, application, name });
    if (!this.context.appState.balancers?.[balancer]) {
      this.stops.push(waiting(`about to make ${titleOf(order)}`));
      return;
    }
    const address = await this.inAzure((azure) => azure.provide(order, record));
    if (!(address instanceof AzureFailure)) return this.respond(order, { address });
    const stop = stopFor(`provide ${titleOf(order)}`, address);
    this.fail(order, stop, { kind: 'provider_error', message: stop.message });
  }

  /** A request that is refused keeps the load balancer that it had. */
  private isWanted(balancer: string, record: BalancerRecord): boolean {
    return this.orders.some((order) => ('balancer' in order ? order.balancer === balancer : sameOrigin(order, record)));
  }

  async run(): Promise<Stop | undefined> {
    for (const order of this.orders) {
      if ('balancer' in order) {
        await this.provide(order);
        continue;
      }
      const { refusal: message, objections: fields } = order;
      const stop = blocked(`${titleOf(order)} is refused: ${message}; change what ${order.application} asks for`);
      this.fail(order, stop, { kind: 'unsupported', message, fields });
    }
    for (const [balancer, record] of Object.entries(this.records)) {
      if (this.isWanted(balancer, record)) continue;
      const failure = await this.inAzure((azure) => azure.withdraw(balancer, record));
      if (failure) this.stops.push(stopFor(`remove ${titleOf(record)}`, failure));
      else delete this.records[balancer];
    }
    this.context.setAppState({ balancers: this.records, responses: this.responses });
    const passing = this.stops.find(({ kind }) => kind === 'waiting');
    const worst = this.stops.find(({ kind }) => kind === 'blocked') ?? passing;
    // The status shows the blocked load balancer, but the step is retried as soon as the waiting one needs.
    return worst && passing ? { ...worst, retrySeconds: passing.retrySeconds ?? 5 } : worst;
  }
}

import type { Context } from 'charmkit';
import type { Proxy } from '../../kubernetes/components/containerd.js';
import type { NodeDeclaration } from '../declaration.js';
import { observeLogin, type LoginFacts } from './login.js';

/** How the machine reaches registries. These may hold passwords, so they are facts and not settings. */
export interface PullFacts extends LoginFacts {
  /** Undefined when the model has none. */
  proxy?: Proxy;
}

export function observePulls(context: Context<NodeDeclaration>): PullFacts {
  const { proxy } = context;
  for (const url of [proxy.http, proxy.https]) context.conceal(/:([^:/]*)@[^@]*$/.exec(url)?.[1] ?? '');
  return { ...observeLogin(context), proxy: proxy.http || proxy.https ? proxy : undefined };
}

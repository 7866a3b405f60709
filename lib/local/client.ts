import type { Api } from './daemon/api.js';
import type { ModelsApi } from './daemon/models-api.js';
import { CommandError } from './errors.js';
import type { Home } from './home.js';
import { Channel, connect } from './sockets.js';

type Methods = Pick<Api, keyof Api> & Pick<ModelsApi, keyof ModelsApi>;

export type Call = <Method extends keyof Methods>(
  method: Method,
  ...params: Parameters<Methods[Method]>
) => Promise<Awaited<ReturnType<Methods[Method]>>>;

/** Without a model, the calls are about the one that `bootstrap` made. */
export function clientOf(home: Home, model: () => string | undefined = () => undefined): Call {
  async function exchange(method: string, params: unknown): Promise<string[]> {
    const socket = await connect(home.socket);
    try {
      const channel = new Channel(socket);
      channel.send(method, JSON.stringify(params ?? {}), model() ?? '');
      return await channel.receive();
    } finally {
      socket.destroy();
    }
  }

  return async (method, ...[params]) => {
    const [outcome, body = ''] = await exchange(method, params).catch((cause: unknown) => {
      throw new CommandError(
        `the controller in "${home.path}" is not running, and ${home.daemonLog} may say why; ` +
          'start again with: juju-local destroy-controller, then juju-local bootstrap',
        { cause },
      );
    });
    if (outcome !== 'ok') throw new CommandError(body);
    return JSON.parse(body);
  };
}

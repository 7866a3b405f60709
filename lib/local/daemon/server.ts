import type { Server } from 'node:net';
import { messageOf } from '../errors.js';
import type { Home } from '../home.js';
import { Channel, listen } from '../sockets.js';
import { Api } from './api.js';
import { Controller } from './controller.js';
import type { Cloud } from './fleet.js';

/** Serves the controller: one method name and its JSON on each connection, answered by `ok` or `error`. */
export function serveController(home: Home, cloud: Cloud): Promise<Server> {
  const controller = new Controller(home, cloud);
  const api = new Api(controller);
  return listen(home.socket, async (socket) => {
    const client = new Channel(socket);
    const [name = '', params = '{}'] = await client.receive();
    try {
      if (!Object.hasOwn(Api.prototype, name)) {
        throw new Error('this controller is older than the command; destroy it and bootstrap a new one');
      }
      const method = api[name as keyof Api] as (params: unknown) => unknown;
      const result = method.call(api, JSON.parse(params));
      controller.changed();
      client.send('ok', JSON.stringify((await result) ?? null));
    } catch (error) {
      client.send('error', messageOf(error));
    }
  });
}

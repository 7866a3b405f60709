import type { Server } from 'node:net';
import { messageOf } from '../errors.js';
import type { Home } from '../home.js';
import { Channel, listen } from '../sockets.js';
import { Api } from './api.js';
import { Controller } from './controller.js';
import type { Cloud } from './fleet.js';
import { ModelsApi } from './models-api.js';

/** Serves the controller: a method's name, its JSON and a model's name on each connection, answered by `ok` or `error`. */
export function serveController(home: Home, cloud: Cloud): Promise<Server> {
  const controller = new Controller(home, cloud);
  const apiFor = (method: string, model: string): object => {
    if (Object.hasOwn(ModelsApi.prototype, method)) return new ModelsApi(controller);
    if (Object.hasOwn(Api.prototype, method)) return new Api(controller.runner(model || home.model()));
    throw new Error('this controller is older than the command; destroy it and bootstrap a new one');
  };
  return listen(home.socket, async (socket) => {
    const client = new Channel(socket);
    const [name = '', params = '{}', model = ''] = await client.receive();
    try {
      const api = apiFor(name, model);
      const method = Reflect.get(api, name) as (params: unknown) => unknown;
      const result = method.call(api, JSON.parse(params));
      controller.changed();
      client.send('ok', JSON.stringify((await result) ?? null));
    } catch (error) {
      client.send('error', messageOf(error));
    }
  });
}

import { blocked, isStop, refuse, type Stop } from 'charmkit';
import { kubeconfig } from '../../../shared/kubernetes/kubeconfig.js';
import { listUsers, newToken, storeUser, type User } from '../../../shared/kubernetes/users.js';
import { asAdmin, failed, type ActionContext, type Outcome } from './admin.js';
import { serverAddressOf } from './kubeconfig.js';

const USER_NAME = /^[a-z0-9][a-z0-9:@.-]{0,127}$/i;
const RESERVED = /^(admin|kubelet.*|kube-(controller-manager|scheduler|proxy)|system:.*)$/;
const MAX_GROUPS_LENGTH = 4096;

const pathOf = (user: string): string => `/home/ubuntu/${user}-kubeconfig`;
const namesOf = (users: readonly { name: string }[]): string =>
  [...new Set(users.map(({ name }) => name))].sort().join(', ');
const reserved = (name: string): Stop => blocked(`user "${name}" belongs to the cluster itself; name another`);

function objection(name: string, groups: string, users: readonly User[]): Stop | undefined {
  if (!USER_NAME.test(name)) {
    const rule = 'a user name is up to 128 letters, digits and ":@.-", and starts with a letter or a digit';
    return refuse({ option: 'name', value: name, rule, remedy: 'give one such as alice@example.com' });
  }
  if (groups.length > MAX_GROUPS_LENGTH || /\p{Cc}/u.test(groups)) {
    const rule = `groups are one line of up to ${MAX_GROUPS_LENGTH} characters`;
    return refuse({ option: 'groups', value: groups, rule, remedy: 'give them as in dev,ops' });
  }
  if (RESERVED.test(name)) return reserved(name);
  return users.some((user) => user.name === name) ? blocked(`user "${name}" already exists`) : undefined;
}

export const userActions = {
  'user-list': (context: ActionContext): Outcome =>
    asAdmin(context, async (api) => {
      const users = await listUsers(api);
      return users.ok ? { users: namesOf(users.value) } : failed('list the users', users);
    }),

  'user-create': (context: ActionContext, params: { name: string; groups: string; server: string }): Outcome =>
    asAdmin(context, async (api, access) => {
      const { machine, unit } = context;
      const address = serverAddressOf(context, params.server);
      if (isStop(address)) return address;
      const name = params.name.trim();
      const groups = params.groups
        .split(',')
        .flatMap((group) => group.trim() || [])
        .join();
      const users = await listUsers(api);
      if (!users.ok) return failed('list the users', users);
      const refusal = objection(name, groups, users.value);
      if (refusal) return refusal;

      const token = newToken(name);
      context.conceal(token);
      machine.writeFile(pathOf(name), kubeconfig({ ...access, ...address, user: name, token }), 0o600);
      const stored = await storeUser(api, name, groups, token);
      if (!stored.ok) {
        machine.remove(pathOf(name));
        return failed(`create user "${name}"`, stored);
      }
      // `juju scp` logs in as ubuntu.
      const { exitCode } = await machine.run('chown', ['-h', 'ubuntu:ubuntu', pathOf(name)]);
      return {
        msg: `User "${name}" created.`,
        users: namesOf([...users.value, { name }]),
        kubeconfig:
          exitCode === 0
            ? `juju scp ${unit.name}:${pathOf(name)} .`
            : `juju exec -u ${unit.name} -- cat ${pathOf(name)}`,
        note: address.note,
      };
    }),

  'user-delete': (context: ActionContext, params: { name: string }): Outcome =>
    asAdmin(context, async (api) => {
      const name = params.name.trim();
      const users = await listUsers(api);
      if (!users.ok) return failed('list the users', users);
      const matching = users.value.filter((user) => user.name === name);
      if (matching.length === 0) return blocked(`user "${name}" does not exist; see the user-list action`);
      if (RESERVED.test(name) || matching.some(({ ofCharm }) => ofCharm)) return reserved(name);
      for (const { secret } of matching) {
        const deleted = await api.delete(secret);
        if (!deleted.ok) return failed(`delete user "${name}"`, deleted);
      }
      if (USER_NAME.test(name)) context.machine.remove(pathOf(name));
      return { msg: `User "${name}" deleted.`, users: namesOf(users.value.filter((user) => user.name !== name)) };
    }),
};

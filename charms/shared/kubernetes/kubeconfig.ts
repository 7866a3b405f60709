import { schema, template, type FilePlan } from 'charmkit';

export interface Access {
  server: string;
  /** The name to look for in the server's certificate, when that lacks the host of `server`. */
  serverName?: string;
  /** PEM. */
  ca: string;
  user: string;
  /** Empty for a server that asks for none. */
  token: string;
}

const open = { additionalProperties: true };
const render = template<Omit<Access, 'ca'> & { authority: string }>(
  import.meta.url,
  './templates/kubeconfig.json.hbs',
  {
    format: 'json',
    output: schema.object(
      {
        clusters: schema.array(
          schema.object(
            { cluster: schema.object({ server: schema.string({ pattern: '^https://\\S+$' }) }, open) },
            open,
          ),
        ),
      },
      open,
    ),
  },
);

/** As JSON, which every reader of a kubeconfig takes. */
export function kubeconfig({ server, serverName = '', ca, user, token }: Access): string {
  return render({ server, serverName, user, token, authority: Buffer.from(ca).toString('base64') });
}

export function kubeconfigFile(path: string, access: Access): FilePlan {
  // A kubeconfig that another charm left at this path may hold a key.
  return { path, content: kubeconfig(access), secret: ['token', 'client-key-data'] };
}

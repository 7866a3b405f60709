// The `kube-control` interface: unit databags in both directions. `node`, `rotation`, `api-server`, `cluster-kubelet` and
// `has-azure` are keys of our own.
// https://github.com/charmed-kubernetes/interface-kube-control/tree/9e7b13e
import { defineInterface, field, schema, type Bag, type Infer } from 'charmkit';

const open = { additionalProperties: true };
const strings = schema.array(schema.string());

/** The reactive control plane sends `null` for a token that it has not made yet. */
const token = schema.nullable(schema.string());

const credentials = schema.object(
  {
    /** The unit that asked. */
    scope: schema.string(),
    kubelet_token: token,
    proxy_token: token,
    client_token: token,
    /** With schema 1 the three tokens are empty, and this secret holds them. */
    'secret-id': schema.optional(schema.nullable(schema.string({ maxLength: 200 }))),
  },
  open,
);
export type Credentials = Infer<typeof credentials>;

const node = schema.object(
  {
    version: schema.integer({ minimum: 1 }),
    /** For the kubelet's serving certificate, which comes back in the unit's secret. */
    address: schema.string({ maxLength: 45 }),
    publicKey: schema.string({ maxLength: 1024 }),
    /** Sent once the Node exists, for the control plane to put on it. */
    labels: schema.optional(schema.record(schema.string())),
    /** From the `labels` option. The value `-` takes a label off the Node. */
    extraLabels: schema.optional(schema.record(schema.string())),
    /** From the `register-with-taints` option, each as `key[=value]:effect`. Sent with `labels`, if there are any. */
    taints: schema.optional(strings),
    /** A CNI charm runs on the unit, and needs a token. */
    cni: schema.optional(schema.boolean()),
    /** Likewise for a monitoring agent. */
    metrics: schema.optional(schema.boolean()),
  },
  open,
);
export const NODE_REQUEST_VERSION = 1;

/** What the control plane's `cluster-kubelet-*` options say. A `null` value removes a flag. */
const clusterKubelet = schema.object(
  {
    version: schema.oneOf([1]),
    flags: schema.array(
      schema.object({ name: schema.string({ pattern: '^[a-z][a-z0-9-]*$' }), value: schema.nullable(schema.string()) }),
    ),
    config: schema.record(schema.unknown()),
  },
  open,
);
export type ClusterKubelet = Infer<typeof clusterKubelet>;

export const SECRET_SCHEMA = 1;

/** The keys of a requirer's secret. The first four are the Python library's. */
export const SECRET_KEYS = {
  kubeletToken: 'kubelet-token',
  proxyToken: 'proxy-token',
  clientToken: 'client-token',
  endpoint: 'endpoint',
  ca: 'ca-certificate',
  /** `related` when the control plane cannot sign: the worker then asks that CA itself. */
  caProvider: 'ca-provider',
  cniToken: 'cni-token',
  metricsToken: 'metrics-token',
  certificate: 'server-certificate',
  /** The public key and names that `certificate` answers, as a hash. */
  request: 'server-request',
  /** During a rotation: names the phase that these credentials belong to. */
  stamp: 'rotation-stamp',
  /** Changes when the kubelet must give its pods new tokens. */
  podTokenEpoch: 'pod-token-epoch',
} as const;

/** The stamp outside any rotation. */
export const NO_ROTATION = 'none';

/** The words that the Python requirer takes for a truth value. Its provider writes `str()` of whatever it is given. */
function truthOf(text: string): boolean | undefined {
  if (/^(true|t|yes|y|on|1)$/i.test(text)) return true;
  return /^(false|f|no|n|off|0|none)$/i.test(text) ? false : undefined;
}

/** Throws on what is not a list of URLs. The reactive control plane puts no brackets around an IPv6 address. */
function endpointsIn(text: string): string[] {
  return (JSON.parse(text) as string[]).map((given) => {
    const url = given.replace(/^https:\/\/([\da-f]*:[\da-f:]*):(\d+)$/i, 'https://[$1]:$2');
    if (!URL.canParse(url)) throw new Error('not a URL');
    return url;
  });
}

export const kubeControl = defineInterface({
  name: 'kube-control',
  provider: {
    unit: {
      'api-endpoints': field.custom(schema.array(schema.string({ pattern: '^https://[^\\s/]+/?$' })), {
        decode: endpointsIn,
        encode: (urls) => JSON.stringify(urls),
      }),
      /** The unit's own API server, when `api-endpoints` names a load balancer. */
      'api-server': field.text(schema.string({ pattern: '^https://[^\\s/]+$' })),
      /** From the leader only, and only to workers that send `node`. */
      'cluster-kubelet': field.json(clusterKubelet),
      /** Likewise: whether the control plane is related to an Azure integrator. */
      'has-azure': field.json(schema.boolean()),
      /** A key of our own: the defaults that the cluster was founded with. Absent for the first edition. */
      'defaults-edition': field.json(schema.integer({ minimum: 1 })),
      /** Likewise: the pods' range, when the control plane runs flannel. */
      'flannel-cidr': field.text(schema.string({ pattern: '^[\\d.]{7,15}/\\d\\d?$' })),
      /** Likewise: the number of the restore that the cluster's data comes from. */
      restored: field.json(schema.integer()),
      'cluster-tag': field.text(),
      /** From the leader only: a secret with the key `ca-certificate`. */
      'ca-certificate-secret-id': field.text(),
      /** From the leader only, by user. */
      creds: field.json(schema.record(credentials)),
      'default-cni': field.json(schema.string()),
      domain: field.text(),
      port: field.custom(schema.integer(), { decode: Number, encode: String }),
      'enable-kube-dns': field.custom(schema.boolean(), {
        decode: truthOf,
        encode: (value) => (value ? 'True' : 'False'),
      }),
      /** The DNS Service's address, despite the name. */
      'sdn-ip': field.text(),
      'has-xcp': field.custom(schema.boolean(), { decode: truthOf, encode: String }),
      'registry-location': field.text(),
      /** Those of the control plane's own Nodes, for add-on charms. */
      labels: field.json(strings),
      taints: field.json(strings),
    },
  },
  requirer: {
    unit: {
      kubelet_user: field.text(schema.string({ maxLength: 300 })),
      auth_group: field.text(schema.string({ maxLength: 300 })),
      schema_vers: field.json(schema.array(schema.integer())),
      node: field.json(node),
      /** The stamp of the credentials that the worker runs with. Absent from a release that knows no rotation. */
      rotation: field.text(schema.string({ maxLength: 100 })),
    },
  },
});

export type ControlPlaneBag = Bag<typeof kubeControl.provider, 'unit'>;

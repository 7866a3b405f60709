import { defineInterface, option, schema } from 'charmkit';
import type { Context, Declaration, EffectContext, Infer } from 'charmkit';
import { azureIntegration } from '../../shared/interfaces/azure-integration.js';
import { loadBalancerProvider } from '../../shared/interfaces/loadbalancer-provider.js';

const text = schema.string();
const names = {
  vnetName: text,
  vnetResourceGroup: text,
  subnetName: text,
  securityGroupName: text,
  securityGroupResourceGroup: text,
};

/** The credential that Azure last accepted, without its secret part. */
const acceptedLogin = schema.object({
  stamp: text,
  fromTrust: schema.optional(schema.boolean()),
  tenantId: text,
  subscriptionId: schema.optional(text),
  cloud: schema.object({ name: text, endpoint: text, authority: text, audience: text }),
});

const wish = schema.oneOf(['auto', 'true', 'false']);

/** How the clients log in. `wish` is the value of `managed-identity` that the method was chosen for. */
const clientLogin = schema.object({
  method: schema.oneOf(['managed-identity', 'service-principal']),
  wish,
  /** A digest of all that the choice was made from. */
  basis: text,
  /** Why `auto` did not choose managed identities. */
  reason: schema.optional(text),
});

/** The last good names, and what they mean for the clients in each resource group (in lower case). */
const acceptedNetwork = schema.object({
  names: schema.object(names),
  places: schema.record(schema.object({ location: text, subnetPrefixes: schema.array(text) })),
});

/** A principal that may hold roles from this application: a client's VM, or the service principal. */
const holder = schema.object({
  principal: schema.optional(text),
  units: schema.array(text),
  /** The resource groups of the VMs that log in as it. */
  groups: schema.array(text),
  /**
   * Digests of what it was last given in full: the whole need, the roles, and the roles outside the resource group of
   * the VM.
   */
  met: schema.optional(schema.object({ need: text, grants: text, foreign: text })),
  /** When its roles last changed. It is cleared once the roles that it no longer needs are revoked. */
  changedAt: schema.optional(schema.number()),
  failing: schema.optional(schema.boolean()),
});

/** What every unit publishes on one relation, apart from the login. */
const answer = schema.object({
  network: schema.object({ ...names, location: text }),
  subnetPrefixes: schema.array(text),
  useManagedIdentity: schema.boolean(),
  extended: schema.boolean(),
  completed: schema.record(text),
  /** Set while the Python charm's values stay published: a digest of the settings at the take-over. */
  inherited: schema.optional(text),
});

/** Counts a relation's answers. `of` is a digest of the last. */
const serial = schema.object({ count: schema.integer(), of: text });

/** A load balancer that this application has made, or is about to make. */
const balancer = schema.object({
  relation: text,
  application: text,
  /** The name of the request. */
  name: text,
  address: schema.optional(text),
  /** The ids of the security groups that may have a rule for it. */
  securityGroups: schema.array(text),
  /** The subnet of its frontend, while that is not the one in the options. */
  leftIn: schema.optional(text),
  /** A digest of the names that the operator has told it to move to. */
  moveTo: schema.optional(text),
  /** The hash of the request that the Python charm had met. */
  inherited: schema.optional(text),
});

/** By relation id, then by databag key. */
const responses = schema.record(schema.record(text));

export type BalancerRecord = Infer<typeof balancer>;
export type AcceptedLogin = Infer<typeof acceptedLogin>;
export type IdentityOption = Infer<typeof wish>;
export type ClientLogin = Infer<typeof clientLogin>;
export type LoginMethod = ClientLogin['method'];
export type AcceptedNetwork = Infer<typeof acceptedNetwork>;
export type Holder = Infer<typeof holder>;
export type Answer = Infer<typeof answer>;
export type Serial = Infer<typeof serial>;

const unusedOption = option.string({
  description: 'Ignored. The Python charm installed the az command from here; this charm does not need it.',
  default: '',
});

export const declaration = {
  name: 'azure-integrator',
  summary: 'Gives related charms access to Azure',
  description:
    'Checks network settings in Azure, grants the identities, tags and roles that related units ask for, and ' +
    'publishes the settings to them. A change is published only once it is known to be good. It also makes the load ' +
    'balancers that related applications ask for.',
  bases: ['24.04', '22.04'],
  config: {
    vnetName: option.string({
      description: 'The virtual network of the subnet for internal load balancers.',
      default: 'juju-internal-network',
    }),
    vnetResourceGroup: option.string({
      description: "The virtual network's resource group. Empty means that of each client's VM.",
      default: '',
    }),
    subnetName: option.string({
      description: 'The subnet where new internal load balancers get their addresses.',
      default: 'juju-internal-subnet',
    }),
    vnetSecurityGroup: option.string({
      description: 'The network security group that gets the rules for LoadBalancer Services.',
      default: 'juju-internal-nsg',
    }),
    vnetSecurityGroupResourceGroup: option.string({
      description: "The security group's resource group. Empty means that of each client's VM, not the network's.",
      default: '',
    }),
    'verify-network': option.boolean({
      description: 'Look the names up in Azure before publishing them, and every five minutes after.',
      default: true,
    }),
    'managed-identity': option.string({
      description:
        'How clients log in to Azure. true: each VM as a managed identity of its own, which takes a credential ' +
        'that can assign roles. false: all as the service principal. auto: the first where it can be done, and ' +
        'otherwise the second; clients that already run keep what they have.',
      default: 'auto',
    }),
    credentials: option.string({
      description:
        'What `az ad sp create-for-rbac` prints, or a JSON object with application-id, application-password and ' +
        'subscription-id, and optionally tenant-id, endpoint and managed-identity; as it is or in base64. It is ' +
        'used in place of `juju trust`. Anyone who can read the config can read it, so prefer credentials-secret.',
      default: '',
      sensitive: true,
    }),
    'credentials-secret': option.secret({
      description: 'A user secret with the same keys as credentials. It is used in place of that and of `juju trust`.',
    }),
    install_sources: unusedOption,
    install_keys: unusedOption,
  },
  provides: {
    clients: { interface: azureIntegration, keepBags: true },
    'lb-consumers': { interface: loadBalancerProvider },
  },
  peers: { peers: { interface: defineInterface({ name: 'azure-integrator-peers', provider: {}, requirer: {} }) } },
  actions: {
    'refresh-credentials': { description: 'Reads the credential again and tries it against Azure now.' },
    'move-load-balancers': {
      description:
        'Moves the internal load balancers of lb-consumers into the subnet that the options name. Each gets a new ' +
        'address, and the old one stops working at once.',
    },
    adopt: {
      description: 'After a refresh from the Python charm, publishes the values that differ from what it published.',
      params: { 'dry-run': schema.boolean({ description: 'Only list the differences.', default: false }) },
    },
  },
  state: {
    caughtUp: schema.boolean(),
    catchingUpSince: schema.number(),
    /** What was published on `lb-consumers` at the last refresh, which may be the Python charm's. */
    foundResponses: responses,
  },
  appState: {
    login: acceptedLogin,
    network: acceptedNetwork,
    clientLogin,
    /** By VM id, or by application id for the service principal. */
    holders: schema.record(holder),
    /** By relation id. */
    answers: schema.record(answer),
    serials: schema.record(serial),
    unlisted: schema.record(schema.array(text)),
    /** The client units that the leader has seen. */
    clients: schema.array(text),
    adopted: schema.boolean(),
    /** By name in Azure. */
    balancers: schema.record(balancer),
    responses,
    /** The units on `lb-consumers` that the leader has seen. */
    consumers: schema.array(text),
  },
} satisfies Declaration;

export type Declared = typeof declaration;
export type ReadContext = Context<Declared>;
export type StepContext = EffectContext<Declared>;
export type ClientRelation = ReadContext['relations']['clients'][number];
export type ConsumerRelation = ReadContext['relations']['lb-consumers'][number];

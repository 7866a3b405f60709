# `charmcraft pack` builds azure-integrator from this file and the sources.
# `npm run charmcraft` writes the charm's metadata, config and actions here, from charms/azure-integrator/src.

type: charm
base: ubuntu@24.04
platforms:
  amd64:
  arm64:
parts:
  charm:
    plugin: npm
    source: .
    npm-include-node: true
    npm-node-version: "24"
    override-build: |
      # The plugin fetches and verifies an official Node, which both builds the charm and goes into it.
      craftctl default
      export PATH="$CRAFT_PART_INSTALL/bin:$PATH"
      npm run build
      node bin/charmkit.js pack --unpacked --output build charms/azure-integrator
      find "$CRAFT_PART_INSTALL" -mindepth 1 -delete
      cp -a build/azure-integrator/. "$CRAFT_PART_INSTALL"
name: azure-integrator
summary: Gives related charms access to Azure
description: Checks network settings in Azure, grants the identities, tags and roles that related units ask for, and
  publishes the settings to them. A change is published only once it is known to be good. It also makes the load
  balancers that related applications ask for.
assumes:
  - juju >= 3.3
provides:
  clients:
    interface: azure-integration
  lb-consumers:
    interface: loadbalancer
peers:
  peers:
    interface: azure-integrator-peers
config:
  options:
    vnetName:
      type: string
      description: The virtual network of the subnet for internal load balancers.
      default: juju-internal-network
    vnetResourceGroup:
      type: string
      description: The virtual network's resource group. Empty means that of each client's VM.
      default: ""
    subnetName:
      type: string
      description: The subnet where new internal load balancers get their addresses.
      default: juju-internal-subnet
    vnetSecurityGroup:
      type: string
      description: The network security group that gets the rules for LoadBalancer Services.
      default: juju-internal-nsg
    vnetSecurityGroupResourceGroup:
      type: string
      description: The security group's resource group. Empty means that of each client's VM, not the network's.
      default: ""
    verify-network:
      type: boolean
      description: Look the names up in Azure before publishing them, and every five minutes after.
      default: true
    managed-identity:
      type: string
      description: "How clients log in to Azure. true: each VM as a managed identity of its own, which takes a credential that
        can assign roles. false: all as the service principal. auto: the first where it can be done, and otherwise the
        second; clients that already run keep what they have."
      default: auto
    credentials:
      type: string
      description: What `az ad sp create-for-rbac` prints, or a JSON object with application-id, application-password and
        subscription-id, and optionally tenant-id, endpoint and managed-identity; as it is or in base64. It is used in
        place of `juju trust`. Anyone who can read the config can read it, so prefer credentials-secret.
      default: ""
    credentials-secret:
      type: secret
      description: A user secret with the same keys as credentials. It is used in place of that and of `juju trust`.
    install_sources:
      type: string
      description: Ignored. The Python charm installed the az command from here; this charm does not need it.
      default: ""
    install_keys:
      type: string
      description: Ignored. The Python charm installed the az command from here; this charm does not need it.
      default: ""
actions:
  refresh-credentials:
    description: Reads the credential again and tries it against Azure now.
    additionalProperties: false
  move-load-balancers:
    description: Moves the internal load balancers of lb-consumers into the subnet that the options name. Each gets a new
      address, and the old one stops working at once.
    additionalProperties: false
  adopt:
    description: After a refresh from the Python charm, publishes the values that differ from what it published.
    params:
      dry-run:
        type: boolean
        description: Only list the differences.
        default: false
    additionalProperties: false
  preview:
    description: Shows whether a config change would be accepted, what it would change and what would restart. Changes nothing.
    params:
      set:
        type: string
        description: "Options and their new values, as for juju config: 'name=value other=value'"
      config:
        type:
          - object
          - string
        description: The same as a map, from --params or config.name=value, or as YAML text with --string-args
        properties: {}
    additionalProperties: false
  show-config:
    description: Shows this unit's wanted, written and running config, and any drift.
    additionalProperties: false
  rollout-status:
    description: Shows each unit's generation and state, and the recent history.
    additionalProperties: false
  rollout-pause:
    description: Lets the turns in progress end, and begins no more. Run it on the leader.
    additionalProperties: false
  rollout-resume:
    description: Carries on after rollout-pause. Run it on the leader.
    additionalProperties: false
  rollout-retry:
    description: Tries a halted change again, starting on the unit where it failed. Run it on the leader.
    params:
      skip:
        type: string
        description: A unit that is gone for good, or broken. The rollout goes on without it.
    additionalProperties: false
  rollout-restart:
    description: Restarts services in turns, with no change. Run it on the leader.
    params:
      service:
        type: string
        description: "The one service to restart. Default: all of them."
    additionalProperties: false

# `charmkit charmcraft` writes the charm's metadata, config and actions here, from src/charm.ts. Other keys are yours.
# To pack with charmcraft, first run in this folder: charmkit pack --unpacked --output build .

type: charm
base: ubuntu@24.04
platforms:
  amd64:
parts:
  charm:
    plugin: dump
    source: build/kubernetes-worker
name: kubernetes-worker
summary: A Kubernetes worker
description: Runs the kubelet, kube-proxy and containerd. A changed setting reaches one canary first, and then the rest in batches.
assumes:
  - juju >= 3.3
requires:
  kube-control:
    interface: kube-control
    limit: 1
  azure:
    interface: azure-integration
    limit: 1
    optional: true
peers:
  coordinator:
    interface: coordinator
config:
  options:
    channel:
      type: string
      description: "The channel of the Kubernetes snaps: a minor version and a risk. Another minor version waits for the
        upgrade action."
      default: 1.34/stable
    kubelet-extra-args:
      type: string
      description: "Further flags for this application's kubelets, such as: v=2 max-pods=200"
      default: ""
    proxy-extra-args:
      type: string
      description: "Further flags for this application's kube-proxy, such as: v=2"
      default: ""
    cloud-config-extra:
      type: string
      description: A YAML map of further keys for this application's cloud-config.conf, such as loadBalancerName. The network
        and the credential are set on azure-integrator.
      default: ""
    rollout-max-unavailable:
      type: string
      description: "How many units may be unavailable at once during a rollout, after the first: a number, or a percentage of
        the units."
      default: 25%
actions:
  upgrade:
    description: "On the leader: checks the versions and the flags, and starts a rollout of the newest release in channel
      over the whole application."
    params:
      dry-run:
        type: boolean
        description: Make the checks, and change nothing.
        default: false
      drain:
        type: boolean
        description: Evict each Node's pods before a new minor version.
        default: true
    additionalProperties: false
  preview:
    description: Shows whether a config change would be accepted, what it would change and what would restart. Changes nothing.
    params:
      config:
        type:
          - object
          - string
        description: "Options and their new values, as a YAML map: {name: value}"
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
        description: A unit that is gone for good. The rollout goes on without it.
    additionalProperties: false
  rollout-restart:
    description: Restarts services in turns, with no change. Run it on the leader.
    params:
      service:
        type: string
        description: "The one service to restart. Default: all of them."
    additionalProperties: false

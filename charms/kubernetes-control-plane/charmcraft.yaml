# `charmkit charmcraft` writes the charm's metadata, config and actions here, from src/charm.ts. Other keys are yours.
# To pack with charmcraft, first run in this folder: charmkit pack --unpacked --output build .

type: charm
base: ubuntu@24.04
platforms:
  amd64:
parts:
  charm:
    plugin: dump
    source: build/kubernetes-control-plane
name: kubernetes-control-plane
summary: The Kubernetes control plane
description: Runs etcd, the API server, the controller manager and the scheduler. A changed setting reaches one unit at
  a time, and is rolled back on the first unit if it fails.
assumes:
  - juju >= 3.3
provides:
  kube-control:
    interface: kube-control
requires:
  azure:
    interface: azure-integration
    limit: 1
    optional: true
  dns-provider:
    interface: kube-dns
    limit: 1
    optional: true
  external-cloud-provider:
    interface: external_cloud_provider
    limit: 1
    optional: true
peers:
  peer:
    interface: kubernetes-control-plane-peer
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
    dns-provider:
      type: string
      description: "Cluster DNS: core-dns, kube-dns or none; auto means core-dns. On a change, the old provider serves until
        the new one is ready, at the same address."
      default: auto
    dns_domain:
      type: string
      description: The domain of Services and pods. A change restarts the API servers and the kubelets, in turn.
      default: cluster.local
    service-cidr:
      type: string
      description: The ranges that Services get their addresses from, separated by commas. The first of each IP family is the
        primary one; more need Kubernetes 1.33. Widening or adding a range is rolled out. Shrinking or moving one waits
        for the migrate-service-cidr action.
      default: 10.152.183.0/24
    api-extra-args:
      type: string
      description: "Further flags for kube-apiserver, such as: v=3 runtime-config=batch/v2alpha1=true"
      default: ""
    controller-manager-extra-args:
      type: string
      description: "Further flags for kube-controller-manager, such as: v=3 node-monitor-grace-period=60s"
      default: ""
    scheduler-extra-args:
      type: string
      description: "Further flags for kube-scheduler, such as: v=3"
      default: ""
    reload-workloads:
      type: string
      description: "Which Deployments, StatefulSets and DaemonSets are rolled when a ConfigMap or Secret that they use
        changes: annotated (those with Reloader's annotations), all (also every other one outside kube-system), or off."
      default: annotated
    image-registry:
      type: string
      description: Where the pause image and the images of add-ons come from. Workers follow it.
      default: rocks.canonical.com:443/cdk
actions:
  upgrade:
    description: "On the leader: checks the versions and the flags, and starts a rollout of the newest release in channel
      over the whole application."
    params:
      dry-run:
        type: boolean
        description: Make the checks, and change nothing.
        default: false
    additionalProperties: false
  migrate-service-cidr:
    description: Lists the steps of a move to the ranges in service-cidr, and the Services whose addresses will change.
      Needs Kubernetes 1.33.
    params:
      confirm:
        type: boolean
        description: Back the Services up and start the move.
        default: false
      release:
        type: boolean
        description: After a move, stop serving the API and DNS on their old addresses.
        default: false
    additionalProperties: false
  get-kubeconfig:
    description: Gives the administrator's kubeconfig, as JSON.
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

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
  certificates:
    interface: tls-certificates
    limit: 1
    optional: true
  aws:
    interface: aws-integration
    optional: true
  gcp:
    interface: gcp-integration
    optional: true
  tokens:
    interface: tokens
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
    kubelet-extra-config:
      type: string
      description: "A YAML map that is merged into this application's KubeletConfiguration, such as: {maxPods: 200}"
      default: "{}"
    proxy-extra-args:
      type: string
      description: "Further flags for this application's kube-proxy, such as: v=2"
      default: ""
    proxy-extra-config:
      type: string
      description: "A YAML map that is merged into this application's KubeProxyConfiguration, such as: {mode: ipvs}"
      default: "{}"
    labels:
      type: string
      description: Labels of this application's Nodes, as key=value with spaces between. A label that leaves the option leaves
        the Nodes, and key- removes any other.
      default: ""
    sysctl:
      type: string
      description: A YAML map of kernel parameters. It replaces the default, but for the four that Kubernetes cannot do without.
      default: "{net.ipv4.conf.all.forwarding: 1, net.ipv4.conf.all.rp_filter: 1, net.ipv4.neigh.default.gc_thresh1: 128,
        net.ipv4.neigh.default.gc_thresh2: 28672, net.ipv4.neigh.default.gc_thresh3: 32768,
        net.ipv6.neigh.default.gc_thresh1: 128, net.ipv6.neigh.default.gc_thresh2: 28672,
        net.ipv6.neigh.default.gc_thresh3: 32768, fs.inotify.max_user_instances: 8192, fs.inotify.max_user_watches:
        1048576, kernel.panic: 10, kernel.panic_on_oops: 1, vm.overcommit_memory: 1}"
    ignore-missing-cni:
      type: boolean
      description: Do not block on a machine that has no CNI config. Its Node is not Ready until it has one.
      default: false
    extra-files:
      type: string
      description: A YAML map of file names to their text. Each unit has them in /root/cdk/extra-files, and a change restarts
        the programs whose flags or config name the file.
      default: "{}"
    extra-files-secret:
      type: secret
      description: A Juju secret whose keys are further files in /root/cdk/extra-files, for those that hold a credential.
    runtime-provider:
      type: string
      description: "Where the container runtime comes from: built-in, related (over the container-runtime endpoint), or auto
        (what is in use already; at deployment, related if that relation exists, and otherwise built-in). It cannot
        change later."
      default: auto
    runtime-proxy:
      type: string
      description: "Whether the built-in containerd pulls images through the model's juju-http-proxy and juju-https-proxy:
        juju, none, or auto (juju, unless the cluster was founded by a release without this option)."
      default: auto
    registry-credentials:
      type: secret
      description: A Juju secret with the endpoint, username and password of a private registry, for the built-in containerd.
        Every pod on these Nodes can then use its images.
    cloud-config-extra:
      type: string
      description: A YAML map of further keys for this application's cloud-config.conf, such as loadBalancerName. The network
        and the credential are set on azure-integrator.
      default: ""
    register-with-taints:
      type: string
      description: Taints of this application's Nodes, as key[=value]:effect with spaces between. A change also reaches the
        Nodes that are registered.
      default: ""
    drain-timeout:
      type: string
      description: How long a unit that is being removed waits for its pods to leave, before it goes anyway. A pause that
        takes longer blocks the unit.
      default: 10m
    ingress:
      type: boolean
      description: Of the Python charm's ingress add-on, which this charm neither installs nor changes, whatever the value.
        See docs/how-to/migrate-from-python.md.
      default: true
    ingress-default-ssl-certificate:
      type: string
      description: Of the Python charm's ingress add-on, which this charm neither installs nor changes, whatever the value.
        See docs/how-to/migrate-from-python.md.
      default: ""
    ingress-default-ssl-key:
      type: string
      description: Of the Python charm's ingress add-on, which this charm neither installs nor changes, whatever the value.
        See docs/how-to/migrate-from-python.md.
      default: ""
    ingress-proxy-real-ip-cidr:
      type: string
      description: Of the Python charm's ingress add-on, which this charm neither installs nor changes, whatever the value.
        See docs/how-to/migrate-from-python.md.
      default: 0.0.0.0/0
    ingress-ssl-chain-completion:
      type: boolean
      description: Of the Python charm's ingress add-on, which this charm neither installs nor changes, whatever the value.
        See docs/how-to/migrate-from-python.md.
      default: false
    ingress-ssl-passthrough:
      type: boolean
      description: Of the Python charm's ingress add-on, which this charm neither installs nor changes, whatever the value.
        See docs/how-to/migrate-from-python.md.
      default: false
    ingress-use-forwarded-headers:
      type: boolean
      description: Of the Python charm's ingress add-on, which this charm neither installs nor changes, whatever the value.
        See docs/how-to/migrate-from-python.md.
      default: false
    nginx-image:
      type: string
      description: Of the Python charm's ingress add-on, which this charm neither installs nor changes, whatever the value.
        See docs/how-to/migrate-from-python.md.
      default: auto
    rollout-max-unavailable:
      type: string
      description: "How many units may be unavailable at once during a rollout, after the first: a number, or a percentage of
        the units."
      default: 25%
    rollout-soak:
      type: string
      description: How long the first unit is watched after its restart, before a change goes to any other. 0s turns this off.
      default: 20s
actions:
  upgrade:
    description: "On the leader: checks the versions and the flags, and starts a rollout of the newest release in channel
      over the whole application."
    params:
      dry-run:
        type: boolean
        description: Make the checks, and change nothing.
        default: false
      cancel:
        type: boolean
        description: Withdraw a patch release that has halted.
        default: false
      drain:
        type: boolean
        description: Evict each Node's pods before a new minor version.
        default: true
    additionalProperties: false
  pause:
    description: Cordons this unit's Node and evicts its pods within their disruption budgets, until resume. It succeeds
      once the Node is empty.
    params:
      delete-local-data:
        type: boolean
        description: Also evict pods with emptyDir volumes, whose data is lost.
        default: false
      force:
        type: boolean
        description: Also evict pods that no controller would make again, or that no other Node would take.
        default: false
    additionalProperties: false
  resume:
    description: Ends a pause, and uncordons this unit's Node.
    additionalProperties: false
  adopt:
    description: "After a refresh from the Python charm. On the leader: rolls out, in turns, whatever differs from what that
      charm left. See docs/how-to/migrate-from-python.md."
    params:
      dry-run:
        type: boolean
        description: Show what differs on this unit, and change nothing.
        default: false
    additionalProperties: false
  cis-benchmark:
    description: Not implemented; run kube-bench on the machine, and put its remedies in the *-extra-args options.
    params:
      apply:
        type: string
        description: Unused.
      config:
        type: string
        description: Unused.
      release:
        type: string
        description: Unused.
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
provides:
  container-runtime:
    interface: container-runtime
    optional: true
    scope: container
  cni:
    interface: kubernetes-cni
    optional: true
    scope: container
  cos-agent:
    interface: cos_agent
    optional: true
  ingress-proxy:
    interface: http
    optional: true
resources:
  cni-plugins:
    type: file
    filename: cni-plugins.tar.gz
    description: CNI plugins to unpack into /opt/cni/bin. Without it, a machine that needs them gets Ubuntu's package.

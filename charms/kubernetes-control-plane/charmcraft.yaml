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
  tokens:
    interface: tokens
    optional: true
requires:
  azure:
    interface: azure-integration
    limit: 1
    optional: true
  certificates:
    interface: tls-certificates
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
  etcd:
    interface: etcd
    limit: 1
    optional: true
  loadbalancer-internal:
    interface: loadbalancer
    limit: 1
    optional: true
  loadbalancer-external:
    interface: loadbalancer
    limit: 1
    optional: true
  s3:
    interface: s3
    limit: 1
    optional: true
  aws:
    interface: aws-integration
    optional: true
  gcp:
    interface: gcp-integration
    optional: true
  ceph-client:
    interface: ceph-client
    optional: true
  ha:
    interface: hacluster
    optional: true
  keystone-credentials:
    interface: keystone-credentials
    optional: true
  openstack:
    interface: openstack-integration
    optional: true
  vault-kv:
    interface: vault-kv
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
      default: node-role.kubernetes.io/control-plane=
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
    dns-provider:
      type: string
      description: "Cluster DNS: core-dns, kube-dns or none; auto means core-dns. On a change, the old provider serves until
        the new one is ready, at the same address."
      default: auto
    dns_domain:
      type: string
      description: The domain of Services and pods. A change restarts the API servers and the kubelets, in turn.
      default: cluster.local
    enable-metrics:
      type: boolean
      description: Runs metrics-server, for kubectl top and autoscalers. A cluster from an earlier release gets it only once
        this has been set to false, and then to true. One that someone else installed is left alone.
      default: true
    azure-disk:
      type: string
      description: "Runs the Azure Disk CSI driver with a default StorageClass, while Azure is related: true, false, or auto
        (true, except in a cluster from an earlier release). See docs/how-to/use-azure-disks.md."
      default: auto
    service-cidr:
      type: string
      description: The ranges that Services get their addresses from, separated by commas. The first of each IP family is the
        primary one; more need Kubernetes 1.33. Widening or adding a range is rolled out. Shrinking or moving one waits
        for the migrate-service-cidr action.
      default: 10.152.183.0/24
    encrypt-secrets:
      type: string
      description: Whether Secrets are encrypted in etcd. auto encrypts a new cluster, and leaves a running one as it is. true
        and false change a running cluster, and rewrite what is stored.
      default: auto
    pod-network:
      type: string
      description: "The built-in pod network: flannel (VXLAN, with no NetworkPolicy), none, or auto (flannel for a new cluster
        that has no CNI charm and no CNI config, unless ignore-missing-cni is set). Flannel cannot be turned off later."
      default: auto
    pod-network-cidr:
      type: string
      description: The IPv4 range of flannel's pods, from /8 to /22; each Node takes a /24. It must be clear of the virtual
        network and of service-cidr, and cannot change once flannel runs.
      default: 10.1.0.0/16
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
    cluster-kubelet-extra-args:
      type: string
      description: "Further flags for every kubelet in the cluster, where an application's own options do not say otherwise,
        such as: cloud-provider=external"
      default: ""
    cluster-kubelet-extra-config:
      type: string
      description: "A YAML map that is merged into every KubeletConfiguration in the cluster, before an application's own
        options, such as: {evictionHard: {memory.available: 200Mi}}"
      default: "{}"
    register-with-taints:
      type: string
      description: Taints of this application's Nodes, as key[=value]:effect with spaces between. A change also reaches the
        Nodes that are registered.
      default: node-role.kubernetes.io/control-plane:NoSchedule
    extra_sans:
      type: string
      description: Further host names and addresses for the API servers' certificates, with spaces between.
      default: ""
    loadbalancer-ips:
      type: string
      description: Addresses of load balancers that pass port 6443 to the API servers, with spaces between. All go in the
        certificates, and the first is the endpoint that clients are given.
      default: ""
    allow-privileged:
      type: string
      description: "Whether pods may be privileged: true, false, or auto, which allows them for the sake of CNI plugins."
      default: auto
    authorization-mode:
      type: string
      description: The API server's authorizers, in order, with commas between. The cluster needs Node and RBAC.
      default: Node,RBAC
    authn-webhook-endpoint:
      type: string
      description: The HTTPS URL of a TokenReview webhook, which is asked about tokens that the cluster does not know.
      default: ""
    audit-policy:
      type: string
      description: The API server's audit Policy, as YAML; the log is /root/cdk/audit/audit.log. Empty turns auditing off. The
        default logs requests, without routine system traffic and without the content of Secrets and ConfigMaps.
      default: >-
        {"apiVersion":"audit.k8s.io/v1","kind":"Policy","omitStages":["RequestReceived"],"rules":[
          {"level":"None","nonResourceURLs":["/healthz*","/livez*","/readyz*"]},
          {"level":"None","userGroups":["system:nodes"],"verbs":["get","list","watch"]},
          {"level":"None","users":["system:apiserver","system:kube-controller-manager","system:kube-scheduler","system:kube-proxy"],"verbs":["get","list","watch"]},
          {"level":"None","resources":[{"group":"coordination.k8s.io","resources":["leases"]}],"verbs":["get","update"]},
          {"level":"Metadata","resources":[{"group":"","resources":["secrets","configmaps","serviceaccounts/token"]},{"group":"authentication.k8s.io","resources":["tokenreviews"]}]},
          {"level":"Request"}]}
    ca-provider:
      type: string
      description: "Where the cluster's CA comes from: built-in, related (over the certificates endpoint), or auto (what is in
        use already; at deployment, related if that relation exists, and otherwise built-in). It cannot change later."
      default: auto
    etcd-provider:
      type: string
      description: "Where etcd comes from: built-in, related (over the etcd endpoint), or auto (what is in use already; at
        deployment, related if that relation exists, and otherwise built-in). It cannot change later."
      default: auto
    reload-workloads:
      type: string
      description: "Which Deployments, StatefulSets and DaemonSets are rolled when a ConfigMap or Secret that they use
        changes: annotated (those with Reloader's annotations), all (also every other one outside kube-system), or off."
      default: annotated
    image-registry:
      type: string
      description: Where the pause image and the images of add-ons come from. Workers follow it. Empty means
        ghcr.io/canonical/cdk, except in a cluster that is still on rocks.canonical.com, which stays there.
      default: ""
    backup-interval:
      type: string
      description: "How often each unit saves a snapshot of the built-in etcd: a duration from 1m to 24h, or off. auto means
        6h, except in a cluster from before this option, where it means off until s3 is related."
      default: auto
    backup-keep:
      type: int
      description: How many scheduled snapshots are kept on each unit, and in the bucket.
      default: 8
    backup-secret:
      type: secret
      description: A Juju secret with the key passphrase. The cluster's identity is exported under it, by export-identity and
        beside each snapshot.
    restore-secret:
      type: secret
      description: "Only at deploy: a Juju secret with the keys identity and passphrase, from a lost cluster. This one takes
        that identity, and starts nothing until the restore action gives it a snapshot."
    audit-webhook-config:
      type: string
      description: "Not implemented: any value but the default blocks. It is here so that a refresh cannot drop one silently."
      default: ""
    authorization-webhook-config-file:
      type: string
      description: "Not implemented: any value but the default blocks. It is here so that a refresh cannot drop one silently."
      default: ""
    default-cni:
      type: string
      description: "Not implemented: any value but the default blocks. It is here so that a refresh cannot drop one silently."
      default: ""
    default-storage:
      type: string
      description: "Not implemented: any value but the default blocks. It is here so that a refresh cannot drop one silently."
      default: auto
    enable-dashboard-addons:
      type: boolean
      description: Of the Python charm's dashboard add-on, which this charm neither installs nor changes, whatever the value.
        See docs/how-to/migrate-from-python.md.
      default: true
    enable-nvidia-plugin:
      type: string
      description: "Not implemented: any value but the default blocks. It is here so that a refresh cannot drop one silently."
      default: "false"
    ha-cluster-dns:
      type: string
      description: "Not implemented: any value but the default blocks. It is here so that a refresh cannot drop one silently."
      default: ""
    ha-cluster-vip:
      type: string
      description: "Not implemented: any value but the default blocks. It is here so that a refresh cannot drop one silently."
      default: ""
    ignore-kube-system-pods:
      type: string
      description: "Not implemented: any value but the default blocks. It is here so that a refresh cannot drop one silently."
      default: ""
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
  rotate:
    description: Lists the steps that replace a credential in the running cluster, and what must be handed out again. During
      a rotation, says how far it is.
    params:
      what:
        type: string
        description: One of ca, etcd-ca, service-account-key, encryption-key, tokens; several, separated by commas; or all.
        default: ""
      confirm:
        type: boolean
        description: Carry it out.
        default: false
      skip:
        type: string
        description: "What not to wait for, separated by commas: units, or the word pods."
        default: ""
      cancel:
        type: boolean
        description: Withdraw a rotation that no unit has switched to.
        default: false
      key:
        type: string
        description: With what=encryption-key, the name of a retired key to go back to.
        default: ""
    additionalProperties: false
  get-kubeconfig:
    description: Gives the administrator's kubeconfig, as JSON.
    params:
      server:
        type: string
        description: "Where the kubeconfig finds the API: a URL, or a host with or without a port. By default the load balancer,
          or else this unit's public address."
        default: ""
    additionalProperties: false
  restart:
    description: Restarts this unit's API server, controller manager and scheduler now. For every unit in turn, use rollout-restart.
    additionalProperties: false
  user-create:
    description: Makes a user with a token, and writes a kubeconfig for it in /home/ubuntu.
    params:
      name:
        type: string
        description: The user's name.
      groups:
        type: string
        description: The user's groups, with commas between.
        default: ""
      server:
        type: string
        description: "Where the kubeconfig finds the API: a URL, or a host with or without a port. By default the load balancer,
          or else this unit's public address."
        default: ""
    required:
      - name
    additionalProperties: false
  user-delete:
    description: Deletes a user. Its token stops working within a minute.
    params:
      name:
        type: string
        description: The user's name.
    required:
      - name
    additionalProperties: false
  user-list:
    description: Lists the users that have a token.
    additionalProperties: false
  namespace-create:
    description: Makes a namespace.
    params:
      name:
        type: string
        description: The namespace's name.
    required:
      - name
    additionalProperties: false
  namespace-delete:
    description: Deletes a namespace, and all that is in it.
    params:
      name:
        type: string
        description: The namespace's name.
    required:
      - name
    additionalProperties: false
  namespace-list:
    description: Lists the namespaces.
    additionalProperties: false
  snapshot:
    description: Saves the built-in etcd on this unit, verifies the file, and gives its path and sum. It is uploaded too if
      s3 is related. No retention removes it.
    additionalProperties: false
  list-snapshots:
    description: Lists the snapshots on this unit and in the bucket, oldest first.
    additionalProperties: false
  export-identity:
    description: Gives the cluster's CAs, keys and name, encrypted with the passphrase in backup-secret.
    additionalProperties: false
  restore:
    description: Lists the steps to bring back an etcd that has lost its quorum, from the newest survivor's data, or to
      replace the data with a snapshot. Run it on the leader.
    params:
      snapshot:
        type: string
        description: A snapshot's path on the leader's machine, or its s3:// address.
      confirm:
        type: boolean
        description: Begin the restore.
        default: false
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
  apply-manifest:
    description: Not implemented; use kubectl apply, with the kubeconfig that get-kubeconfig gives.
    params:
      json:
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
resources:
  cni-plugins:
    type: file
    filename: cni-plugins.tar.gz
    description: CNI plugins to unpack into /opt/cni/bin. Without it, a machine that needs them gets Ubuntu's package.

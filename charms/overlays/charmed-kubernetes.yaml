# The CA, etcd, the container runtime and the pod network from Charmed Kubernetes' own charms, on Charmhub.
# For a new cluster only: a running one refuses to change its CA, etcd or runtime.
applications:
  kubernetes-control-plane:
    options:
      ca-provider: related
      etcd-provider: related
      runtime-provider: related
  kubernetes-worker:
    options:
      runtime-provider: related
  easyrsa:
    charm: easyrsa
    channel: 1.34/stable
    num_units: 1
  etcd:
    charm: etcd
    channel: 1.34/stable
    num_units: 3
  containerd:
    charm: containerd
    channel: 1.34/stable
  calico:
    charm: calico
    channel: 1.34/stable
    options:
      # Calico's default, 192.168.0.0/16, is also the network that Juju makes on Azure.
      cidr: 10.1.0.0/16
      # Azure does not route pod addresses, and drops IP-in-IP.
      vxlan: Always
      # Its default is rocks.canonical.com, which is being retired.
      image-registry: ghcr.io/canonical/cdk
relations:
  - [easyrsa:client, kubernetes-control-plane:certificates]
  - [easyrsa:client, kubernetes-worker:certificates]
  - [easyrsa:client, etcd:certificates]
  - [etcd:db, kubernetes-control-plane:etcd]
  - [etcd:db, calico:etcd]
  - [containerd:containerd, kubernetes-control-plane:container-runtime]
  - [containerd:containerd, kubernetes-worker:container-runtime]
  - [calico:cni, kubernetes-control-plane:cni]
  - [calico:cni, kubernetes-worker:cni]

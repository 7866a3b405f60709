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
    num_units: 1
  etcd:
    charm: etcd
    num_units: 3
  containerd:
    charm: containerd
  calico:
    charm: calico
    options:
      # Calico's default, 192.168.0.0/16, is also the network that Juju makes on Azure.
      cidr: 10.1.0.0/16
      # Azure does not route pod addresses, and drops IP-in-IP.
      vxlan: Always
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

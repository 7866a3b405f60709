# Calico, which enforces NetworkPolicy, in place of flannel. For a new cluster only.
# Its charm keeps its data in an etcd charm, which needs easyrsa. Kubernetes keeps its built-in CA and etcd.
applications:
  kubernetes-control-plane:
    options:
      pod-network: none
      # calico-node is a privileged pod.
      allow-privileged: 'true'
  easyrsa:
    charm: easyrsa
    channel: 1.34/stable
    num_units: 1
  etcd:
    charm: etcd
    channel: 1.34/stable
    num_units: 3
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
  - [easyrsa:client, etcd:certificates]
  - [etcd:db, calico:etcd]
  - [calico:cni, kubernetes-control-plane:cni]
  - [calico:cni, kubernetes-worker:cni]

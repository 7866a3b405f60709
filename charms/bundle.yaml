# The cluster's template. Run `npm run pack -- --node 24` first, and deploy it with: juju deploy ./charms/bundle.yaml --trust
# Azure closes the API's port, 6443, to the outside. Open it to your own addresses with:
#   juju expose kubernetes-control-plane --to-cidrs 203.0.113.0/24
description: Kubernetes on Azure
default-base: ubuntu@24.04
applications:
  azure-integrator:
    charm: ../build/azure-integrator.charm
    num_units: 1
    trust: true
  kubernetes-control-plane:
    charm: ../build/kubernetes-control-plane.charm
    num_units: 3
    options:
      # These charms install neither the Python charms' dashboard nor their ingress.
      enable-dashboard-addons: false
    # etcd needs an SSD, and Azure gives one only to a size with an s in its name.
    constraints: instance-type=Standard_D2s_v5 root-disk=32G root-disk-source=azure-premium
  kubernetes-worker:
    charm: ../build/kubernetes-worker.charm
    num_units: 2
    options:
      ingress: false
    constraints: cores=2 mem=8G root-disk=32G
relations:
  - [kubernetes-control-plane:kube-control, kubernetes-worker:kube-control]
  - [azure-integrator:clients, kubernetes-control-plane:azure]
  - [azure-integrator:clients, kubernetes-worker:azure]

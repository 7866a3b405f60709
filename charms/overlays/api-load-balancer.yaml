# Azure load balancers for the Kubernetes API: a public one on port 443 for operators, and an internal one for workers.
# The public one opens port 6443 of the control plane's machines to any address.
relations:
  - [azure-integrator:lb-consumers, kubernetes-control-plane:loadbalancer-external]
  - [azure-integrator:lb-consumers, kubernetes-control-plane:loadbalancer-internal]

# The last version whose kube-controller-manager talks to Azure by itself.
applications:
  kubernetes-control-plane:
    options:
      channel: 1.29/stable
  kubernetes-worker:
    options:
      channel: 1.29/stable

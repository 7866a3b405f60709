# An example: load balancers go into a network that another team runs.
applications:
  azure-integrator:
    options:
      vnetResourceGroup: shared-network
      vnetName: site-vnet
      subnetName: kubernetes
      vnetSecurityGroupResourceGroup: shared-network
      vnetSecurityGroup: kubernetes-nsg

# One pod for each image that machines carry. The controllers get only the rights that the real ones have.
apiVersion: v1
kind: List
items:
  - { apiVersion: v1, kind: ServiceAccount, metadata: { name: kube-dns } }
  - { apiVersion: v1, kind: ServiceAccount, metadata: { name: coredns } }
  - { apiVersion: v1, kind: ServiceAccount, metadata: { name: cloud-node-manager } }
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRole
    metadata: { name: cloud-node-manager }
    rules: [{ apiGroups: [''], resources: [nodes], verbs: [get, patch] }]
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRole
    metadata: { name: coredns }
    rules:
      - apiGroups: ['', discovery.k8s.io]
        resources: [endpoints, services, pods, namespaces, endpointslices]
        verbs: [list, watch]
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRoleBinding
    metadata: { name: cloud-node-manager }
    roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cloud-node-manager }
    subjects: [{ kind: ServiceAccount, name: cloud-node-manager, namespace: kube-system }]
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRoleBinding
    metadata: { name: coredns }
    roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: coredns }
    subjects: [{ kind: ServiceAccount, name: coredns, namespace: kube-system }]
  - apiVersion: apps/v1
    kind: DaemonSet
    metadata: { name: cloud-node-manager }
    spec:
      selector: { matchLabels: { app: cloud-node-manager } }
      template:
        metadata: { labels: { app: cloud-node-manager } }
        spec:
          hostNetwork: true
          serviceAccountName: cloud-node-manager
          tolerations: [{ operator: Exists }]
          containers:
            - name: main
              image: mcr.microsoft.com/oss/v2/kubernetes/azure-cloud-node-manager:v1.34.3
              command: [cloud-node-manager, --wait-routes=false]
              env: [{ name: NODE_NAME, valueFrom: { fieldRef: { fieldPath: spec.nodeName } } }]
  - apiVersion: v1
    kind: Pod
    metadata: { name: cloud-controller-manager }
    spec:
      nodeName: first
      hostNetwork: true
      containers:
        - name: main
          image: mcr.microsoft.com/oss/v2/kubernetes/azure-cloud-controller-manager:v1.34.3
          args: [--cloud-provider=azure, --secure-port=10267]
          securityContext: &unprivileged { runAsUser: 1001, runAsGroup: 1001, readOnlyRootFilesystem: true }
          readinessProbe: { periodSeconds: 1, httpGet: { scheme: HTTPS, port: 10267, path: /healthz } }
  - apiVersion: v1
    kind: ConfigMap
    metadata: { name: coredns }
    data:
      Corefile: |
        .:53 {
          ready
          loop
          kubernetes cluster.local
          forward . /etc/resolv.conf
        }
  - apiVersion: v1
    kind: Pod
    metadata: { name: coredns, labels: { app: coredns } }
    spec:
      nodeName: first
      dnsPolicy: Default
      serviceAccountName: coredns
      volumes: [{ name: config, configMap: { name: coredns } }]
      containers:
        - name: main
          image: ghcr.io/canonical/cdk/coredns/coredns:v1.12.1
          args: [-conf, /etc/coredns/Corefile]
          volumeMounts: [{ name: config, mountPath: /etc/coredns }]
          resources: { limits: { memory: 170Mi } }
          securityContext: &port-53-only { capabilities: { drop: [ALL], add: [NET_BIND_SERVICE] } }
          readinessProbe: { periodSeconds: 1, httpGet: { port: 8181, path: /ready } }
  - apiVersion: v1
    kind: Pod
    metadata: { name: kube-dns, labels: { app: kube-dns } }
    spec:
      nodeName: second
      dnsPolicy: Default
      serviceAccountName: kube-dns
      securityContext: { seccompProfile: { type: RuntimeDefault } }
      containers:
        - name: kubedns
          image: ghcr.io/canonical/cdk/dns/k8s-dns-kube-dns:1.26.7
          args: [--domain=cluster.local., --dns-port=10053, --v=2]
          securityContext: *unprivileged
          readinessProbe: { periodSeconds: 1, httpGet: { port: 8081, path: /readiness } }
        - name: dnsmasq
          image: ghcr.io/canonical/cdk/dns/k8s-dns-dnsmasq-nanny:1.26.7
          args: [-v=2, --, -k]
          securityContext: *port-53-only
          readinessProbe: { periodSeconds: 1, httpGet: { port: 10054, path: /healthcheck/dnsmasq } }
        - name: sidecar
          image: ghcr.io/canonical/cdk/dns/k8s-dns-sidecar:1.26.7
          securityContext: *unprivileged
          readinessProbe: { periodSeconds: 1, httpGet: { port: 10054, path: /metrics } }
  - apiVersion: v1
    kind: Service
    metadata: { name: coredns }
    spec: { clusterIP: 10.152.183.10, selector: { app: coredns }, ports: [{ port: 53, protocol: UDP }] }
  - apiVersion: v1
    kind: Service
    metadata: { name: kube-dns }
    spec: { clusterIP: 10.152.183.11, selector: { app: kube-dns }, ports: [{ port: 53, protocol: UDP }] }
  - apiVersion: v1
    kind: Pod
    metadata: { name: client }
    spec:
      nodeSelector: { kubernetes.io/hostname: second }
      containers: [{ name: main, image: 'ghcr.io/canonical/cdk/busybox:1.35', command: [sleep, '3600'] }]

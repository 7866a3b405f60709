"""Runs ops-interface-kube-control on the unit bags in stdin: `kube_control.py ROLE`."""

import json
import sys
import warnings

import ops
from ops.interface_kube_control import KubeControlProvides, KubeControlRequirer
from ops.testing import Harness

USER = "system:node:python-host"
warnings.simplefilter("ignore")


def related(name, role, bags):
    meta = json.dumps({"name": name, role: {"kube-control": {"interface": "kube-control"}}})
    harness = Harness(ops.CharmBase, meta=meta)
    harness.set_leader(True)
    relation = harness.add_relation("kube-control", next(iter(bags)).split("/")[0])
    for unit, bag in bags.items():
        harness.add_relation_unit(relation, unit)
        harness.update_relation_data(relation, unit, bag)
    harness.begin()
    return harness.charm, lambda: dict(harness.get_relation_data(relation, f"{name}/0"))


def requirer(bags):
    charm, own = related("python-worker", "requires", bags)
    control = KubeControlRequirer(charm)
    control.set_auth_request(USER)
    if not control.is_ready:
        return {"bag": own()}
    return {
        "bag": own(),
        "credentials": control.get_auth_credentials(USER),
        "dns": control.get_dns(),
        "endpoints": control.get_api_endpoints(),
        "registry": control.get_registry_location(),
        "taints": [str(taint) for taint in control.get_controller_taints()],
        "tag": control.get_cluster_tag(),
    }


def provider(bags, truth=True):
    charm, own = related("python-control-plane", "provides", bags)
    control = KubeControlProvides(charm)
    requests = control.auth_requests
    for request in requests:
        control.sign_auth_request(request, "admin::token", "kubelet::token", "proxy::token")
    control.set_api_endpoints(["https://10.0.9.9:6443"])
    control.set_cluster_name("kubernetes-python")
    control.set_default_cni("")
    control.set_dns_address("10.152.183.77")
    control.set_dns_domain("python.example")
    control.set_dns_enabled(truth)
    control.set_dns_port(53)
    control.set_has_external_cloud_provider(False if truth is True else None)
    control.set_image_registry("registry.example/cdk")
    uris = [entry["secret-id"] for entry in json.loads(own()["creds"]).values()]
    return {
        "bag": own(),
        "requests": [[request.unit, request.user, request.group] for request in requests],
        "secrets": {uri: charm.model.get_secret(id=uri).get_content() for uri in uris},
    }


def loose_provider(bags):
    """The library writes `str()` of whatever its charm takes for true or false."""
    return provider(bags, truth=1)


ROLES = {"requirer": requirer, "provider": provider, "loose-provider": loose_provider}
print(json.dumps(ROLES[sys.argv[1]](json.load(sys.stdin))))

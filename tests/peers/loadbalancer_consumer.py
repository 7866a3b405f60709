"""Runs loadbalancer_interface's LBProvider on the JSON in stdin: both application bags, and what to ask for."""

import json
import sys
import warnings

import ops
from loadbalancer_interface import LBProvider
from ops.testing import Harness

warnings.simplefilter("ignore")


def related(given):
    meta = json.dumps({"name": "shop", "requires": {"lb": {"interface": "loadbalancer"}}})
    harness = Harness(ops.CharmBase, meta=meta)
    harness.set_leader(True)
    relation = harness.add_relation("lb", "azure-integrator", app_data=given["provider"])
    harness.update_relation_data(relation, "shop", given["own"])
    harness.begin()
    return harness, relation


def main(given):
    harness, relation = related(given)
    provider = LBProvider(harness.charm, "lb")
    for name, fields in given["ask"].items():
        request = provider.get_request(name)
        request.protocol = request.protocols(fields.pop("protocol"))
        for check in fields.pop("health_checks", []):
            request.add_health_check(**check)
        for key, value in fields.items():
            setattr(request, key, value)
        provider.send_request(request)
    return {
        "bag": dict(harness.get_relation_data(relation, "shop")),
        "complete": {response.name: response.dump() for response in provider.complete_responses},
    }


print(json.dumps(main(json.load(sys.stdin))))

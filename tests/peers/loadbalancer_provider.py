"""Answers the bags in stdin with loadbalancer-interface's provider: `loadbalancer_provider.py ANSWER`.

ANSWER is a JSON map of the response's fields.
"""

import json
import sys
import warnings

import ops
from loadbalancer_interface import LBConsumers
from ops.testing import Harness

warnings.simplefilter("ignore")

given, answer = json.load(sys.stdin), json.loads(sys.argv[1])
meta = {"name": "balancer", "provides": {"lb-consumers": {"interface": "loadbalancer"}}}
harness = Harness(ops.CharmBase, meta=json.dumps(meta))
harness.set_leader(True)
relation = harness.add_relation("lb-consumers", "consumer", app_data=given["app"], unit_data=given["unit"])
harness.begin()

consumers = LBConsumers(harness.charm, "lb-consumers")
requests = []
for request in consumers.all_requests:
    requests.append(request.dump())
    for field, value in answer.items():
        setattr(request.response, field, request.response.error_types[value] if field == "error" else value)
    consumers.send_response(request)
print(json.dumps({"requests": requests, "bag": dict(harness.get_relation_data(relation, "balancer"))}))

"""Unpacks the dashboards in stdin with cosl, and gives the rule groups that it makes of the alerts there."""

import json
import sys

from cosl import AlertRules, JujuTopology, LZMABase64
from cosl.rules import generic_alert_groups

given = json.load(sys.stdin)
topology = JujuTopology(*(given["labels"][f"juju_{key}"] for key in ["model", "model_uuid", "application"]))
rules = AlertRules(query_type="promql", topology=topology)
for groups in [{"groups": given["alerts"]}, generic_alert_groups.application_rules]:
    rules.add(groups, group_name_prefix=topology.identifier)
dashboards = [json.loads(LZMABase64.decompress(each)) for each in given["dashboards"]]
print(json.dumps({"dashboards": dashboards, **rules.as_dict()}))

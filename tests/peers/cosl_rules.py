"""Reads a unit's `cos-agent` config on stdin, and prints its alert rules as cosl holds them for that application."""

import json
import sys

from cosl import JujuTopology
from cosl.rules import AlertRules

given = json.load(sys.stdin)
topology = JujuTopology(**given["topology"])
rules = AlertRules(query_type="promql", topology=topology)
rules.add(given["config"]["metrics_alert_rules"])
json.dump({"rules": rules.as_dict(), "labels": topology.label_matcher_dict}, sys.stdout)

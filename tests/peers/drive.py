"""Drives juju-local through jubilant, and prints what the three charms heard from each other."""

import json
import sys

import jubilant

cli, exchange, *peers = sys.argv[1:]
juju = jubilant.Juju(model="default", cli_binary=cli, wait_timeout=300)
PEERS = ["ops-peer", "reactive-peer"]


def settle():
    juju.wait(lambda status: jubilant.all_active(status) and jubilant.all_agents_idle(status), error=jubilant.any_error)


def heard():
    return {name: juju.run(f"{name}/0", "heard").results for name in ["exchange", *PEERS]}


for charm in [exchange, *peers]:
    juju.deploy(charm)
for peer in PEERS:
    juju.integrate("exchange", peer)
settle()
before = heard()
juju.config("exchange", {"note": "changed: <&>"})
settle()
status = juju.status()
print(
    json.dumps(
        {
            "before": before,
            "after": heard(),
            "config": dict(juju.config("exchange")),
            "related": sorted(each.related_app for each in status.apps["exchange"].relations["exchange"]),
        }
    )
)

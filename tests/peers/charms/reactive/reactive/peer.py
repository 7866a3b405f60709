import json
import subprocess

from charmhelpers.core import hookenv
from charms.reactive import set_flag, when, when_not


def tool(*words):
    """charmhelpers has no wrappers for the secret tools."""
    return subprocess.check_output(words, text=True).strip()


@when_not("peer.started")
def start():
    hookenv.status_set("active", "")
    set_flag("peer.started")


@when("peer.started")
@when_not("peer.introduced")
def introduce():
    for relation in hookenv.relation_ids("exchange"):
        secret = tool("secret-add", "word=secret of reactive")
        tool("secret-grant", secret, "-r", relation)
        hookenv.relation_set(relation, {"secret": secret}, app=True)
        hookenv.relation_set(relation, {"note": "from reactive é\n"})
        set_flag("peer.introduced")


def heard():
    (relation,) = hookenv.relation_ids("exchange")
    (unit,) = hookenv.related_units(relation)
    secret = hookenv.relation_get("secret", rid=relation, app=unit.split("/")[0])
    content = json.loads(tool("secret-get", secret, "--refresh", "--format=json"))
    hookenv.action_set({"note": hookenv.relation_get("note", unit, relation), "word": content["word"]})

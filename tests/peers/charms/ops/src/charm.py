import ops


class Peer(ops.CharmBase):
    def __init__(self, framework):
        super().__init__(framework)
        framework.observe(self.on.exchange_relation_created, self._introduce)
        framework.observe(self.on.secret_changed, self._follow)
        framework.observe(self.on.heard_action, self._heard)
        framework.observe(self.on.collect_unit_status, self._status)

    def _status(self, event):
        event.add_status(ops.ActiveStatus())

    def _introduce(self, event):
        secret = self.app.add_secret({"word": "secret of ops"})
        secret.grant(event.relation)
        event.relation.data[self.app]["secret"] = secret.id
        event.relation.data[self.unit]["note"] = "from ops é\n"

    def _follow(self, event):
        event.secret.get_content(refresh=True)

    def _heard(self, event):
        relation = self.model.get_relation("exchange")
        secret = self.model.get_secret(id=relation.data[relation.app]["secret"])
        notes = [relation.data[unit]["note"] for unit in relation.units]
        event.set_results({"note": notes[0], "word": secret.get_content()["word"]})


ops.main(Peer)

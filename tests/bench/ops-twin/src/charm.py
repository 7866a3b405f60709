"""Makes the reads and writes of azure-integrator's idle hook on ops, and nothing else."""

import json

import ops


class Twin(ops.CharmBase):
    def __init__(self, framework):
        super().__init__(framework)
        for event in (self.on.config_changed, self.on.update_status, self.on.clients_relation_changed):
            framework.observe(event, self._reconcile)

    def _reconcile(self, _event):
        subnet = self.config["subnetName"]
        self.model.get_cloud_spec()
        peers = self.model.get_relation("peers")
        for secret in json.loads(peers.data[self.app]["charmkit-secrets"])["secrets"].values():
            self.model.get_secret(id=secret["uri"]).get_content()
        if self.model.relations["lb-consumers"]:
            raise RuntimeError("lb-consumers is related")
        for relation in self.model.relations["clients"]:
            bags = [relation.data[unit] for unit in relation.units]
            completed = {json.loads(bag["vm-id"]): json.loads(bag["requested"]) for bag in bags}
            own = relation.data[self.unit]
            for key, value in {"completed": completed, "subnet-name": subnet}.items():
                if json.loads(own[key]) != value:
                    own[key] = json.dumps(value)
        self.unit.status = ops.ActiveStatus("Ready")
        if self.unit.is_leader():
            self.app.status = ops.ActiveStatus("Ready")


ops.main(Twin)

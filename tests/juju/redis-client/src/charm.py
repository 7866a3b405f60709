import socket
import ssl

import ops
from dpcharmlibs import interfaces as dp


def send(endpoint, access, command):
    host, port = endpoint.rsplit(":", 1)
    context = ssl.create_default_context(cadata=access.tls_ca)
    with context.wrap_socket(socket.create_connection((host, int(port)), 10), server_hostname=host) as connection:
        connection.sendall(f"AUTH {access.username} {access.password}\r\n{command}\r\n".encode())
        lines = connection.makefile()
        login, answer = lines.readline().strip(), lines.readline().strip()
        if login != "+OK":
            return login
        return lines.readline().strip() if answer.startswith("$") and answer != "$-1" else answer


class Client(ops.CharmBase):
    def __init__(self, framework):
        super().__init__(framework)
        requests = [dp.RequirerCommonModel(resource="shop")]
        self.database = dp.ResourceRequirerEventHandler(self, "database", requests, dp.ResourceProviderModel)
        framework.observe(self.database.on.resource_created, self._created)
        framework.observe(self.on.send_action, self._send)

    def _created(self, event):
        # No retry: the primary must have the user by the time that the client hears of it.
        answer = send(event.response.endpoints, event.response, "SET shop:first hello")
        self.unit.status = ops.ActiveStatus(answer)

    def _send(self, event):
        relation = self.model.get_relation("database")
        (access,) = self.database.interface.build_model(relation.id, component=relation.app).requests
        endpoints = [access.endpoints, *filter(None, (access.read_only_endpoints or "").split(","))]
        event.set_results({"answers": "\n".join(send(each, access, event.params["command"]) for each in endpoints)})


ops.main(Client)

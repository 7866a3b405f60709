"""An ops charm with the PyPI library for each endpoint that its metadata has. It notes their events in heard.json."""

import datetime
import json
import os
from pathlib import Path

import ops
from charmlibs.interfaces import tls_certificates as tls
from dpcharmlibs import interfaces as dp
from object_storage import S3Provider, S3Requirer


class ModelClock(datetime.datetime):
    @classmethod
    def now(cls, tz=None):
        return datetime.datetime.fromtimestamp(float(os.environ["MODEL_TIME"]), tz)


# Certificates must be valid by the test model's clock.
tls._tls_certificates.datetime = ModelClock


def note(key, value):
    file = Path("heard.json")
    heard = json.loads(file.read_text()) if file.exists() else {}
    file.write_text(json.dumps({**heard, key: value}))


class CertificateClient(ops.Object):
    def __init__(self, charm, endpoint):
        super().__init__(charm, f"part-{endpoint}")
        own = tls.CertificateRequestAttributes(
            common_name=charm.unit.name, sans_dns={"shop.example"}, sans_ip={"2001:db8::7"}, organization="Café, Ltd"
        )
        shared = tls.CertificateRequestAttributes(common_name="shared.example")
        authority = tls.CertificateRequestAttributes(common_name="authority", is_ca=True)
        self.library = tls.TLSCertificatesRequiresV4(
            charm,
            endpoint,
            mode=tls.Mode.APP_AND_UNIT,
            certificate_requests_by_mode={tls.Mode.UNIT: [own], tls.Mode.APP: [shared, authority]},
            key_algorithm=charm.config["key"],
        )
        charm.framework.observe(self.library.on.certificate_available, self.available)
        charm.framework.observe(self.library.on.certificate_denied, self.denied)

    def available(self, event):
        certificate = event.certificate
        note(
            certificate.common_name,
            {
                "pem": str(certificate),
                "names": sorted((certificate.sans_dns or set()) | (certificate.sans_ip or set())),
                "organization": certificate.organization,
                "chained": tls.chain_has_valid_order([str(certificate), str(event.ca)]),
            },
        )

    def denied(self, event):
        note(event.certificate_signing_request.common_name, {"denied": event.error.message})


class CertificateServer(ops.Object):
    def __init__(self, charm, endpoint):
        super().__init__(charm, f"part-{endpoint}")
        self.library = tls.TLSCertificatesProvidesV4(charm, endpoint)
        charm.framework.observe(charm.on[endpoint].relation_changed, self.answer)
        charm.framework.observe(charm.on.config_changed, self.revoke)

    def revoke(self, event):
        self.library.revoke_all_certificates()
        self.answer(event)

    def answer(self, _):
        key_file, ca_file = Path("ca.key"), Path("ca.pem")
        if not ca_file.exists():
            key = tls.PrivateKey.generate()
            name = tls.CertificateRequestAttributes(common_name="Python CA")
            key_file.write_text(str(key))
            ca_file.write_text(str(tls.Certificate.generate_self_signed_ca(name, key, datetime.timedelta(days=900))))
        key, ca = tls.PrivateKey.from_string(key_file.read_text()), tls.Certificate.from_string(ca_file.read_text())
        for request in self.library.get_outstanding_certificate_requests():
            csr = request.certificate_signing_request
            if refusal := self.model.config.get("refusal"):
                error = tls.CertificateError(code=101, name="IP_NOT_ALLOWED", message=refusal)
                self.library.set_relation_error(tls.ProviderCertificateError(request.relation_id, csr, error))
                continue
            certificate = tls.Certificate.generate(csr, ca, key, datetime.timedelta(days=30))
            answer = tls.ProviderCertificate(request.relation_id, certificate, csr, ca, [certificate, ca])
            self.library.set_relation_certificate(answer)
        note("issued", [str(each.certificate) for each in self.library.get_issued_certificates()])


class DatabaseClient(ops.Object):
    def __init__(self, charm, endpoint):
        super().__init__(charm, f"part-{endpoint}")
        requests = [dp.RequirerCommonModel(resource=name, extra_user_roles="admin") for name in ["shop", "cache"]]
        self.library = dp.ResourceRequirerEventHandler(charm, endpoint, requests, dp.ResourceProviderModel)
        on = self.library.on
        for event in [on.resource_created, on.endpoints_changed, on.authentication_updated]:
            charm.framework.observe(event, self.answered)

    def answered(self, event):
        keys = ["username", "password", "endpoints", "read_only_endpoints", "uris", "tls", "tls_ca", "version"]
        note(event.response.resource, {key: getattr(event.response, key) for key in keys})


class DatabaseServer(ops.Object):
    def __init__(self, charm, endpoint):
        super().__init__(charm, f"part-{endpoint}")
        self.endpoint = endpoint
        self.library = dp.ResourceProviderEventHandler(charm, endpoint, dp.RequirerCommonModel)
        charm.framework.observe(self.library.on.resource_requested, self.answer)
        charm.framework.observe(charm.on.config_changed, self.answer)

    def answer(self, _):
        for relation in self.model.relations[self.endpoint]:
            for request in self.library.requests(relation):
                note("request", [request.resource, request.extra_user_roles])
                response = dp.ResourceProviderModel(
                    resource=request.resource,
                    username="python-user",
                    password=self.model.config["password"],
                    endpoints="10.9.0.1:5432",
                    read_only_endpoints="10.9.0.2:5432,10.9.0.3:5432",
                    tls=True,
                    tls_ca="-----BEGIN CERTIFICATE-----",
                    version="16.4",
                    # A second answer of version 0 withdraws the secrets unless it names them.
                    secret_user=relation.data[self.model.app].get("secret-user"),
                    secret_tls=relation.data[self.model.app].get("secret-tls"),
                )
                self.library.set_response(relation.id, response)
                if refusal := self.model.config.get("refusal"):
                    self.library.raise_status(relation.id, {"code": 5001, "message": refusal, "resolution": "add one"})


class StorageClient(ops.Object):
    def __init__(self, charm, endpoint):
        super().__init__(charm, f"part-{endpoint}")
        self.library = S3Requirer(charm, endpoint, bucket="wanted", path="/daily")
        charm.framework.observe(self.library.on.storage_connection_info_changed, self.changed)

    def changed(self, _):
        note("storage", self.library.get_storage_connection_info())


class StorageServer(ops.Object):
    def __init__(self, charm, endpoint):
        super().__init__(charm, f"part-{endpoint}")
        self.library = S3Provider(charm, endpoint)
        charm.framework.observe(self.library.on.storage_connection_info_requested, self.answer)
        charm.framework.observe(charm.on.config_changed, self.answer)

    def answer(self, _):
        for relation, request in self.library.fetch_relation_data().items():
            info = {
                "access-key": "python-access",
                "secret-key": self.model.config["password"],
                "bucket": request["bucket"],
                "endpoint": "https://s3.example",
                "s3-uri-style": "path",
                "tls-ca-chain": ["first\n", "second\n"],
                "delete-older-than-days": 7,
            }
            self.library.set_storage_connection_info(relation, info)


PARTS = {
    ("requires", "certificates"): CertificateClient,
    ("provides", "certificates"): CertificateServer,
    ("requires", "database"): DatabaseClient,
    ("provides", "database"): DatabaseServer,
    ("requires", "s3"): StorageClient,
    ("provides", "s3"): StorageServer,
}


class Charm(ops.CharmBase):
    def __init__(self, framework):
        super().__init__(framework)
        self.parts = [PARTS[each.role.value, name](self, name) for name, each in self.meta.relations.items()]

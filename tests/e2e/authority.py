"""A certificate authority for one test run."""

import datetime
import ipaddress
import itertools
import ssl
from dataclasses import dataclass
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

PEM = serialization.Encoding.PEM
SERIALS = itertools.count(1)


@dataclass
class Identity:
    certificate: Path
    key: Path
    der: bytes

    @property
    def flags(self):
        return ["--tls-cert", self.certificate, "--tls-key", self.key]

    def copy_to(self, other):
        other.certificate.write_bytes(self.certificate.read_bytes())
        other.key.write_bytes(self.key.read_bytes())


def subject(*names):
    attributes = [x509.NameAttribute(x509.NameOID.COMMON_NAME, name) for name in names]
    return x509.Name([x509.NameAttribute(x509.NameOID.ORGANIZATION_NAME, "Tests"), *attributes])


class Authority:
    def __init__(self, directory, name="Authority", parent=None):
        self.directory = directory
        self.key = ec.generate_private_key(ec.SECP256R1())
        self.name = subject(name)
        own = (parent or self).sign(self.name, self.key, x509.BasicConstraints(True, None))
        self.path = self.write(own.public_bytes(PEM))
        self.chain = own.public_bytes(PEM) if parent else b""

    def write(self, contents):
        path = self.directory / f"{next(SERIALS)}.pem"
        path.write_bytes(contents)
        return path

    def sign(self, name, key, extension, days=1):
        end = datetime.datetime.now(datetime.UTC) + datetime.timedelta(days)
        builder = x509.CertificateBuilder(
            self.name, name, key.public_key(), next(SERIALS), extensions=[]
        )
        builder = builder.not_valid_before(end - datetime.timedelta(2)).not_valid_after(end)
        return builder.add_extension(extension, True).sign(self.key, hashes.SHA256())

    def issue(self, *names, days=1, host="127.0.0.1", key=None, passphrase=None):
        """With negative `days`, it has expired."""
        key = key or ec.generate_private_key(ec.SECP256R1())
        hosts = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address(host))])
        certificate = self.sign(subject(*names), key, hosts, days)
        encryption = (
            serialization.BestAvailableEncryption(passphrase)
            if passphrase
            else serialization.NoEncryption()
        )
        return Identity(
            self.write(certificate.public_bytes(PEM) + self.chain),
            self.write(key.private_bytes(PEM, serialization.PrivateFormat.PKCS8, encryption)),
            certificate.public_bytes(serialization.Encoding.DER),
        )

    def context(self, identity=None):
        """For a client that trusts this authority."""
        context = ssl.create_default_context(cafile=self.path)
        if identity:
            context.load_cert_chain(identity.certificate, identity.key)
        return context

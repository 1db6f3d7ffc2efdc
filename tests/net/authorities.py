"""Certificate authorities for tests. Unlike trustme's, their certificates can name their issuer's URL."""

import secrets
import ssl
import tempfile
from datetime import UTC, datetime, timedelta

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat
from cryptography.x509.oid import AuthorityInformationAccessOID

_SIGNS_CERTIFICATES = x509.KeyUsage(False, False, False, False, False, True, True, False, False)


class Authority:
    def __init__(self, parent=None, issuer_url=None):
        self._key, self._name = _new_subject()
        extensions = [(x509.BasicConstraints(True, None), True), (_SIGNS_CERTIFICATES, True)]
        certificate = (parent or self)._sign(self._key, self._name, extensions, issuer_url)
        self.der, self.pem = certificate.public_bytes(Encoding.DER), certificate.public_bytes(Encoding.PEM)

    def child(self, issuer_url=None):
        return Authority(self, issuer_url)

    def server_context(self, host, issuer_url=None):
        """For a server that sends its own certificate and no intermediate."""
        key, name = _new_subject()
        certificate = self._sign(
            key, name, [(x509.SubjectAlternativeName([x509.DNSName(host)]), False)], issuer_url
        )
        context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        with tempfile.NamedTemporaryFile() as file:
            file.write(key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()))
            file.write(certificate.public_bytes(Encoding.PEM))
            file.flush()
            context.load_cert_chain(file.name)
        return context

    def _sign(self, key, name, extensions, issuer_url):
        now, day = datetime.now(UTC), timedelta(days=1)
        builder = x509.CertificateBuilder(
            self._name, name, key.public_key(), x509.random_serial_number(), now - day, now + day
        )
        extensions.append((x509.SubjectKeyIdentifier.from_public_key(key.public_key()), False))
        extensions.append((x509.AuthorityKeyIdentifier.from_issuer_public_key(self._key.public_key()), False))
        if issuer_url:
            location = x509.UniformResourceIdentifier(issuer_url)
            issuer = x509.AccessDescription(AuthorityInformationAccessOID.CA_ISSUERS, location)
            extensions.append((x509.AuthorityInformationAccess([issuer]), False))
        for extension, critical in extensions:
            builder = builder.add_extension(extension, critical)
        return builder.sign(self._key, hashes.SHA256())


def _new_subject():
    return ec.generate_private_key(ec.SECP256R1()), x509.Name.from_rfc4514_string(
        f"CN={secrets.token_hex(8)}"
    )

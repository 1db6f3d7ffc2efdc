"""Builds a path from a server's certificate to a trusted root. Importing this module loads `cryptography`."""

import ipaddress
import ssl
import warnings
from contextlib import suppress
from functools import cache

from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding, pkcs7
from cryptography.x509.oid import AuthorityInformationAccessOID
from cryptography.x509.verification import PolicyBuilder, Store, VerificationError

# Authorities publish DER, as the standard asks, but also PKCS #7 and PEM.
_LIST_LOADERS = (pkcs7.load_der_pkcs7_certificates, x509.load_pem_x509_certificates)


class ChainBuilder:
    """Every method raises ValueError for a certificate that cannot be read."""

    def __init__(self, host: str, leaf: bytes) -> None:
        self._verifier = PolicyBuilder().store(Store(_trusted_roots())).build_server_verifier(_subject(host))
        self._chain = [x509.load_der_x509_certificate(leaf)]

    def next_issuer_url(self) -> str:
        with suppress(x509.ExtensionNotFound, x509.DuplicateExtension, x509.UnsupportedGeneralNameType):
            for access in (
                self._chain[-1].extensions.get_extension_for_class(x509.AuthorityInformationAccess).value
            ):
                is_issuer = access.access_method == AuthorityInformationAccessOID.CA_ISSUERS
                # An https address could itself need a chain completed.
                if is_issuer and (url := str(access.access_location.value)).startswith("http://"):
                    return url
        raise ValueError("The certificate names no issuer to download.")

    def add(self, download: bytes) -> bytes | None:
        """The trusted roots and the verified intermediates as PEM, once the chain is whole."""
        self._chain += _certificates(download)
        try:
            intermediates = self._verifier.verify(self._chain[0], self._chain[1:])[1:-1]
        except VerificationError:
            return None
        return b"".join(each.public_bytes(Encoding.PEM) for each in (*_trusted_roots(), *intermediates))


def _subject(host: str) -> x509.DNSName | x509.IPAddress:
    try:
        return x509.IPAddress(ipaddress.ip_address(host))
    except ValueError:
        return x509.DNSName(host.rstrip("."))


def _certificates(data: bytes) -> list[x509.Certificate]:
    for load in _LIST_LOADERS:
        with suppress(ValueError):
            return load(data)
    return [x509.load_der_x509_certificate(data)]


@cache
def _trusted_roots() -> list[x509.Certificate]:
    roots = []
    # A few old roots break today's encoding rules, which `cryptography` warns of or refuses.
    with warnings.catch_warnings(action="ignore"):
        for root in ssl.create_default_context().get_ca_certs(binary_form=True):
            with suppress(ValueError):
                roots.append(x509.load_der_x509_certificate(root))
    return roots

"""A certificate authority that lives as long as Kin's process, and that only its sandboxes trust."""

import functools
import secrets
import ssl
import tempfile
import warnings
from datetime import UTC, datetime, timedelta

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import pkcs12
from cryptography.x509.oid import ExtendedKeyUsageOID

from agents.execution.process.hosts import ip_literal

_PEM = serialization.Encoding.PEM
_NAME = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "Kin's sandbox proxy")])
_VALID = timedelta(days=800)  # macOS accepts no more than 825.


class CertificateAuthority:
    def __init__(self) -> None:
        self._key = ec.generate_private_key(ec.SECP256R1())
        self._contexts: dict[str, ssl.SSLContext] = {}
        signs_certificates = x509.KeyUsage(False, False, False, False, False, True, True, False, False)
        self.pem = self._sign(_NAME, self._key, x509.BasicConstraints(ca=True, path_length=0), signs_certificates)

    def context_for(self, host: str) -> ssl.SSLContext:
        if host not in self._contexts:
            self._contexts[host] = self._issue(host)
        return self._contexts[host]

    def _issue(self, host: str) -> ssl.SSLContext:
        key, address, password = ec.generate_private_key(ec.SECP256R1()), ip_literal(host), secrets.token_hex().encode()
        certificate = self._sign(
            x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, host[:64])]),
            key,
            x509.SubjectAlternativeName([x509.IPAddress(address) if address else x509.DNSName(host)]),
            x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]),
        )
        encryption = serialization.BestAvailableEncryption(password)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        with tempfile.NamedTemporaryFile(buffering=0) as file:  # The ssl module reads keys only from files.
            file.write(certificate + key.private_bytes(_PEM, serialization.PrivateFormat.PKCS8, encryption))
            context.load_cert_chain(file.name, password=password)
        return context

    def _sign(self, subject: x509.Name, key: ec.EllipticCurvePrivateKey, *extensions: x509.ExtensionType) -> bytes:
        start = datetime.now(UTC) - timedelta(days=1)
        builder = x509.CertificateBuilder(
            _NAME, subject, key.public_key(), x509.random_serial_number(), start, start + _VALID
        )
        identifiers = (
            x509.SubjectKeyIdentifier.from_public_key(key.public_key()),
            x509.AuthorityKeyIdentifier.from_issuer_public_key(self._key.public_key()),
        )
        for extension in (*extensions, *identifiers):
            builder = builder.add_extension(extension, isinstance(extension, x509.BasicConstraints | x509.KeyUsage))
        return builder.sign(self._key, hashes.SHA256()).public_bytes(_PEM)


@functools.cache
def authority() -> CertificateAuthority:
    return CertificateAuthority()


@functools.lru_cache(maxsize=1)
def java_truststore(bundle: bytes) -> bytes:
    """The same certificates in the only format that Java reads."""
    with warnings.catch_warnings(action="ignore"):  # Some old roots have serial numbers that cryptography frowns on.
        certificates = x509.load_pem_x509_certificates(bundle)
        named = [pkcs12.PKCS12Certificate(one, str(number).encode()) for number, one in enumerate(certificates)]
        return pkcs12.serialize_java_truststore(named, serialization.NoEncryption())

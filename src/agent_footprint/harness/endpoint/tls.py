"""A throwaway certificate for the loopback names."""

import ipaddress
import ssl
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import serialization
from mitmproxy import certs


def loopback_tls(folder: Path) -> tuple[ssl.SSLContext, Path]:
    """A server's context, and the file of the authority that a client must trust."""
    key, authority = certs.create_ca(organization="agent-footprint", cn="scripted endpoint", key_size=2048)
    store = certs.CertStore(key, certs.Cert(authority), None, b"", certs.DHParams(b""))
    names = [x509.DNSName("localhost"), x509.IPAddress(ipaddress.ip_address("127.0.0.1"))]
    leaf = store.get_cert("localhost", names)
    private = leaf.privatekey.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    (folder / "server.pem").write_bytes(private + leaf.cert.to_pem())
    (folder / "ca.pem").write_bytes(authority.public_bytes(serialization.Encoding.PEM))
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(folder / "server.pem")
    return context, folder / "ca.pem"

"""An HTTPS certificate that nobody vouches for, as an instrument has."""

import ssl
import subprocess

from tests.rigs.needs import program


def self_signed(folder):
    """Returns a server's context, and the SHA-256 fingerprint as OpenSSL prints it."""
    key, certificate, openssl = folder / "unit.key", folder / "unit.pem", program("openssl")
    kind = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-subj", "/CN=unit"]
    subprocess.run(
        [openssl, "req", "-x509", *kind, "-keyout", key, "-out", certificate], check=True, capture_output=True
    )
    printed = subprocess.check_output([openssl, "x509", "-in", certificate, "-noout", "-fingerprint", "-sha256"])
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    return context, printed.decode().strip().partition("=")[2]

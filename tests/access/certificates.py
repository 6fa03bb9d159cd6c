"""Keys and certificates, made by the openssl command."""

import shutil
import ssl
import subprocess
from pathlib import Path

from harness import PATIENCE

NEW_KEY = ["req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-days", "30"]


def openssl(*arguments, given: bytes = b"") -> bytes:
    command = ["openssl", *map(str, arguments)]
    return subprocess.run(command, input=given, capture_output=True, check=True, timeout=PATIENCE).stdout


class Certificate:
    """A folder laid out as cert-manager's Secrets are: a new CA, and its certificate for 127.0.0.1."""

    def __init__(self, folder: Path):
        folder.mkdir(exist_ok=True)
        self.folder, self.ca, self.chain, self.key = folder, folder / "ca.crt", folder / "tls.crt", folder / "tls.key"
        ca_key = folder / "ca.key"
        usage = ["-addext", "keyUsage=critical,keyCertSign"]
        openssl(*NEW_KEY, *usage, "-subj", f"/CN={folder.name[-40:]} CA", "-keyout", ca_key, "-out", self.ca)
        extensions = ["-addext", "subjectAltName=IP:127.0.0.1", "-addext", "basicConstraints=CA:FALSE"]
        issuer = ["-CA", self.ca, "-CAkey", ca_key]
        openssl(*NEW_KEY, *extensions, *issuer, "-subj", "/CN=server", "-keyout", self.key, "-out", self.chain)

    def install(self, folder: Path) -> Path:
        return shutil.copytree(self.folder, folder, dirs_exist_ok=True)

    def serving(self) -> ssl.SSLContext:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(self.chain, self.key)
        return context

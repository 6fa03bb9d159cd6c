"""As much of a Kubernetes API server as a login needs: it issues tokens, and publishes the keys that sign them."""

import base64
import json
import time
from pathlib import Path

from certificates import Certificate, openssl
from json_server import JsonServer

from harness import unique

AUDIENCE = "queuewright.dev/platform/main"
# As on managed clusters, the issuer is somewhere else. Nothing can be served from this port.
ISSUER = "https://127.0.0.1:0/issuer"
BEARER = "planted-bearer-token-of-the-broker"


def base64url(data: bytes) -> str:
    return base64.urlsafe_b64encode(data).rstrip(b"=").decode()


def jwt(header: dict, claims: dict, sign) -> str:
    signed = ".".join(base64url(json.dumps(part).encode()) for part in (header, claims))
    return f"{signed}.{base64url(sign(signed.encode()))}"


def claims_of(account: str, **changes) -> dict:
    """`account` is `namespace/name`. A claim that is changed to None is left out."""
    now, subject = int(time.time()), f"system:serviceaccount:{account.replace('/', ':')}"
    claims = {"iss": ISSUER, "aud": [AUDIENCE], "sub": subject, "iat": now, "nbf": now, "exp": now + 86_400} | changes
    return {name: value for name, value in claims.items() if value is not None}


class SigningKey:
    def __init__(self, folder: Path, algorithm: str = "ES256"):
        self.id, self.algorithm = unique("key"), algorithm
        self.file = folder / self.id
        kind = ["RSA"] if algorithm == "RS256" else ["EC", "-pkeyopt", "ec_paramgen_curve:P-256"]
        openssl("genpkey", "-algorithm", *kind, "-out", self.file)
        self.public = openssl("pkey", "-in", self.file, "-pubout", "-outform", "DER")

    def jwk(self) -> dict:
        # In DER, a point comes last, and a modulus is followed only by the five bytes of the exponent.
        if self.algorithm == "RS256":
            numbers = {"kty": "RSA", "n": base64url(self.public[-261:-5]), "e": "AQAB"}
        else:
            x, y = base64url(self.public[-64:-32]), base64url(self.public[-32:])
            numbers = {"kty": "EC", "crv": "P-256", "x": x, "y": y}
        return {"use": "sig", "kid": self.id, "alg": self.algorithm, **numbers}

    def sign(self, data: bytes) -> bytes:
        signature = openssl("dgst", "-sha256", "-sign", self.file, given=data)
        if self.algorithm == "RS256":
            return signature
        # A JWT holds the two integers of the DER sequence side by side.
        r_end = 4 + signature[3]
        return b"".join(int.from_bytes(part).to_bytes(32) for part in (signature[4:r_end], signature[r_end + 2 :]))

    def token(self, account: str, **changes) -> str:
        return jwt({"alg": self.algorithm, "kid": self.id}, claims_of(account, **changes), self.sign)


class ApiServer(JsonServer):
    def __init__(self, folder: Path):
        super().__init__(Certificate(folder), self._answer)
        self.folder, self.away, self.keys = folder, False, [SigningKey(folder)]
        self.token_file = folder / "token"
        self.token_file.write_text(f"{BEARER}\n")
        self.flags = [
            "--token-audience",
            AUDIENCE,
            "--kubernetes-url",
            self.url,
            "--kubernetes-credentials-dir",
            folder,
        ]

    def _answer(self, request, _):
        if self.away:
            return None
        if request.headers["Authorization"] != f"Bearer {self.token_file.read_text().strip()}":
            return 401, {}
        documents = {
            "/.well-known/openid-configuration": {"issuer": ISSUER, "jwks_uri": f"{ISSUER}/keys"},
            # A key of an unknown kind must not spoil the others.
            "/openid/v1/jwks": {"keys": [{"kty": "future", "kid": "odd"}, *(key.jwk() for key in self.keys)]},
        }
        return 200, documents[request.path]

    def token(self, account: str, **changes) -> str:
        return self.keys[0].token(account, **changes)

"""Stand-ins for GitHub and Google, for allauth's own providers to talk to.

GitHub follows its pages "Authorizing OAuth apps", "Troubleshooting OAuth app access token request
errors" (which come with the status 200) and "REST API endpoints for emails". Google follows its
"OpenID Connect API Reference". Both check the secret, the redirect address and PKCE.
"""

import base64
import hashlib
import time
from urllib.parse import urlencode
from uuid import uuid4

import jwt
from cryptography.hazmat.primitives.asymmetric import rsa

from tests.support.stand_in import StandIn

CLIENT_ID, SECRET = "made-up-id", "made-up-secret"


class _Provider(StandIn):
    def __init__(self):
        super().__init__()
        self.person, self.address, self.is_verified = 1, "ada@example.com", True
        self.denies, self.is_down, self.secret = False, False, SECRET
        self._grants, self.scopes = {}, []

    def answer(self, method, path, fields):
        if path == "/authorize":
            self._grants[code := uuid4().hex] = fields
            outcome = {"error": "access_denied"} if self.denies else {"code": code}
            return f"{fields['redirect_uri']}?{urlencode({**outcome, 'state': fields['state']})}"
        if self.is_down:
            return 503, {}
        if path != "/token":
            return self.read(path)
        if (fields["client_id"], fields["client_secret"]) != (CLIENT_ID, self.secret):
            return self.WRONG_CLIENT
        asked = self._grants.pop(fields["code"], {})
        proof = hashlib.sha256(fields.get("code_verifier", "").encode()).digest()
        given = base64.urlsafe_b64encode(proof).decode().rstrip("="), fields["redirect_uri"]
        if given != (asked.get("code_challenge"), asked.get("redirect_uri")):
            return self.WRONG_CODE
        self.scopes = asked["scope"].split()
        return {"access_token": "made-up", "token_type": "bearer", **self.more_tokens()}


class GitHub(_Provider):
    name = "github"
    WRONG_CLIENT = 200, {"error": "incorrect_client_credentials"}
    WRONG_CODE = 200, {"error": "bad_verification_code"}

    def __init__(self):
        super().__init__()
        # The profile shows an address only if its owner chose one. `others` are not the primary.
        self.public, self.others = None, {}

    def more_tokens(self):
        return {}

    def read(self, path):
        if path == "/user":
            return {"id": self.person, "login": "ada", "name": None, "email": self.public}
        if path == "/user/emails" and "user:email" in self.scopes and self.address:
            return [
                {"email": each, "primary": each == self.address, "verified": verified}
                for each, verified in {**self.others, self.address: self.is_verified}.items()
            ]
        return 404, {"message": "Not Found"}


class Google(_Provider):
    name = "google"
    WRONG_CLIENT = 401, {"error": "invalid_client"}
    WRONG_CODE = 400, {"error": "invalid_grant"}
    _KEY = rsa.generate_private_key(65537, 2048)

    def more_tokens(self):
        now = int(time.time())
        claims = {"iss": "https://accounts.google.com", "aud": CLIENT_ID, "sub": str(self.person)}
        if "email" in self.scopes and self.address:
            claims |= {"email": self.address, "email_verified": self.is_verified}
        token = jwt.encode({**claims, "iat": now, "exp": now + 3600}, self._KEY, "RS256")
        return {"expires_in": 3599, "id_token": token}

    def read(self, path):
        return 404, {}

"""The dashboard's forms, without a browser."""

import httpx


class Visitor(httpx.Client):
    def __init__(self, server, **options):
        super().__init__(
            base_url=server.url, follow_redirects=True, trust_env=False, timeout=120, **options
        )

    def submit(self, path, **form):
        if "awareness_csrf" not in self.cookies:
            self.get("/accounts/login/")
        token = {"csrfmiddlewaretoken": self.cookies["awareness_csrf"]}
        return self.post(path, data=form | token).raise_for_status()

    def sign_in(self, person):
        return self.submit("/accounts/login/", login=person["email"], password=person["password"])

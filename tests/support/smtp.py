"""A real SMTP server on loopback: aiosmtpd, with replies that follow RFC 5321, section 4.2."""

import asyncio
import re
import socket
from email import message_from_bytes, policy

from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

from tests.support.server import free_port

USER, PASSWORD = "post@example.com", "made/up#1"
FAULTS = (
    "down",
    "silent",
    "wrong password",
    "refuses address",
    "refuses message",
    "stalls",
)


class MailServer:
    def __init__(self, scheme="smtp", **tls):
        """`tls` is for aiosmtpd's Controller."""
        self._tls = tls
        self.port, self.mails = free_port(), []
        self._fault = self._controller = self._listener = None
        self.url = f"{scheme}://post%40example.com:made%2Fup%231@127.0.0.1:{self.port}"

    def __enter__(self):
        self.behave(None)
        return self

    def __exit__(self, *exception):
        self.behave("down")

    def behave(self, fault):
        """One of FAULTS, or None to work."""
        self._fault = fault
        if self._listener:
            self._listener = self._listener.close()
        if fault in ("down", "silent"):
            self._controller = self._controller and self._controller.stop()
            if fault == "silent":
                self._listener = socket.create_server(("127.0.0.1", self.port))
        elif not self._controller:
            self._controller = Controller(
                self,
                "127.0.0.1",
                self.port,
                ready_timeout=60,
                server_hostname="localhost",
                authenticator=self._sign_in,
                auth_require_tls=False,
                **self._tls,
            )
            self._controller.start()

    def link_for(self, address):
        """From the one mail that has come, which is then gone."""
        (mail,), self.mails = self.mails, []
        assert mail.recipients == [address]
        return re.search(r"https?://\S+", mail.get_content())[0]

    def _sign_in(self, server, session, envelope, mechanism, given):
        is_right = (given.login.decode(), given.password.decode()) == (USER, PASSWORD)
        return AuthResult(success=is_right and self._fault != "wrong password", handled=False)

    async def handle_RCPT(self, server, session, envelope, address, options):
        if not session.authenticated or self._fault == "refuses address":
            return f"550 5.1.1 <{address}> is not accepted here"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        if self._fault == "stalls":
            await asyncio.Event().wait()
        if self._fault == "refuses message":
            return "451 4.3.0 Try again later"
        mail = message_from_bytes(envelope.content, policy=policy.default)
        mail.recipients = envelope.rcpt_tos
        self.mails.append(mail)
        return "250 OK"

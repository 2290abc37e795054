"""A running server refuses a body over the limit while the client still has more to send."""

import http.client
import json
from contextlib import closing

import pytest

from awareness.core import limits


@pytest.mark.parametrize("framing", ["declared", "chunked"])
@pytest.mark.parametrize("route", ["api/v1/memories/local/upload_file", "mcp", "v3/documents"])
def test_the_refusal_comes_before_the_end_of_the_body(server, account, route, framing):
    with closing(http.client.HTTPConnection("127.0.0.1", server.port, timeout=60)) as client:
        client.putrequest("POST", f"/{route}")
        client.putheader("Authorization", f"Bearer {account.key}")
        if framing == "declared":
            client.putheader("Content-Length", limits.REQUEST_BYTES + 1)
            client.endheaders()
        else:
            client.putheader("Transfer-Encoding", "chunked")
            client.endheaders(b"%x\r\n" % 2**30 + b" " * (limits.REQUEST_BYTES + 1))
        reply = client.getresponse()
        assert (reply.status, json.load(reply)["error"]["code"]) == (413, "TOO_LARGE")


@pytest.mark.parametrize("frame", [bytes, lambda body: iter([body])], ids=["declared", "chunked"])
def test_a_body_at_the_limit_is_taken(account, frame):
    body = json.dumps({"memory_id": account.memory_id, "content": "It fits."})
    padded = body.ljust(limits.REQUEST_BYTES).encode()
    assert account.http.post("/mcp/events", content=frame(padded)).json()["written"] == 1

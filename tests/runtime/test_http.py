"""What only a real server shows: framing, races and logs."""

import json
import socket
from functools import partial

import httpx
import pytest

from awareness.core import limits
from tests.support import board
from tests.support.api import tool_call


def at_once(count, call):
    return board.at_once([partial(call, number) for number in range(count)])


def test_a_chunked_body_is_read(account):
    body = json.dumps({"memory_id": account.memory_id, "content": "sent in chunks"}).encode()
    response = account.http.post("/mcp/events", content=iter([body[:9], body[9:]]))
    assert response.request.headers["Transfer-Encoding"] == "chunked"
    assert response.json()["written"] == 1


def test_an_oversized_request_is_refused_before_it_is_sent(server):
    with socket.create_connection(("127.0.0.1", server.port), timeout=30) as client:
        head = (
            f"POST /mcp HTTP/1.1\r\nHost: localhost\r\nContent-Length: {limits.REQUEST_BYTES + 1}"
        )
        client.sendall(f"{head}\r\n\r\n".encode())
        assert client.recv(4096).startswith(b"HTTP/1.1 413")


@pytest.mark.parametrize("start", [b"GET /?query=", b"GET / HTTP/1.1\r\nCookie: "])
def test_a_head_that_never_ends_is_cut_off(server, start):
    with socket.create_connection(("127.0.0.1", server.port), timeout=30) as client:
        client.sendall(start + b"x" * limits.HEAD_BYTES)
        assert client.recv(4096).startswith(b"HTTP/1.1 400")


def test_an_oversized_chunked_request_is_refused(account):
    response = account.http.post("/mcp/events", content=iter([b" " * 2**20] * 11))
    assert (response.status_code, response.json()["error"]["code"]) == (413, "TOO_LARGE")


def test_a_whole_prompt_fits_in_the_url(account):
    account.record("The cache lives in SQLite.")
    path = f"/memories/{account.memory_id}/context"
    reply = account.call("GET", path, params={"query": "cache sqlite " * 4000})
    assert "The cache lives in SQLite." in reply["rendered_context"]


@pytest.mark.parametrize("fields", [{}, {"session_id": "s"}, {"external_id": "x"}], ids=str)
def test_simultaneous_repeats_make_one_event(account, fields):
    for round_number in range(5):
        marked = {name: f"{value}{round_number}" for name, value in fields.items()}
        replies = at_once(
            8, lambda _, n=round_number, marked=marked: account.record(f"note {n}", **marked)
        )
        assert sum(reply["written"] for reply in replies) == 1
        assert len({reply["id"] for reply in replies}) == 1


def test_simultaneous_retries_under_one_key_make_one_event(account):
    body = {"memory_id": account.memory_id, "content": "once", "skip_duplicates": False}
    headers = {"Idempotency-Key": account.memory_id}
    replies = at_once(8, lambda _: account.call("POST", "/mcp/events", body, headers=headers))
    assert replies == [replies[0]] * 8
    assert account.index()["passages"] == 1


def test_writers_and_deleters_on_shared_sessions_all_succeed(account):
    def work(number):
        deleted = 0
        for step in range(5):
            sessions = "abc" if number % 2 else "cba"
            events = [
                {"content": f"note {number} {step} {n}", "session_id": sessions[n % 3]}
                for n in range(12)
            ]
            account.record(events)
            if number < 2:
                path = f"/memories/{account.memory_id}/content/delete"
                deleted += account.call("POST", path, {"session_id": "a"})["deleted"]
        return deleted

    deleted = sum(at_once(8, work))
    assert account.index()["passages"] == 8 * 5 * 12 - deleted


def test_simultaneous_polls_get_one_key(server):
    account = server.new_account()
    flow = account.call("POST", "/auth/device/init", {})
    with httpx.Client(base_url=server.url, follow_redirects=True, trust_env=False) as browser:
        browser.get(account.login_url)
        page = browser.get("/cli-auth", params={"code": flow["user_code"]}).text
        form = {
            "csrfmiddlewaretoken": browser.cookies["awareness_csrf"],
            "code": flow["user_code"],
            "memory": page.partition('<option value="')[2].partition('"')[0],
            "decision": "approve",
        }
        browser.post("/cli-auth", data=form)
    polls = at_once(8, lambda _: account.call("POST", "/auth/device/poll", flow))
    assert len({poll["api_key"] for poll in polls}) == 1
    assert len(account.call("GET", "/apikeys")) == 2


def test_tokens_and_text_stay_out_of_the_logs(server, account):
    token = account.token()
    with httpx.Client(base_url=f"{server.url}/k/{token}/localhost", trust_env=False) as keyless:
        assert keyless.post(
            "/mcp", json=tool_call("awareness_record", content="axolotl")
        ).is_success
        assert keyless.get("/nothing?query=axolotl").status_code == 404
    logs = server.output + "".join(log.read_text() for log in server.data.glob("*.log"))
    assert token not in logs
    assert "axolotl" not in logs

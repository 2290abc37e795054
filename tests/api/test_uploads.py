import pytest

from tests.support.api import whole_database

TEXT = "# Café\r\n\r\nOtters sleep holding hands."


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_is_stored_once_and_found(agent, encoding):
    first, again = (agent.upload("notes.md", TEXT.encode(encoding)).json() for _ in range(2))
    assert (first["written"], again["written"], again["ids"]) == (1, 0, first["ids"])
    (hit,) = agent.recall("otters", scope="knowledge")
    assert (hit["title"], hit["content"]) == ("notes.md", TEXT.replace("\r", ""))


def test_a_large_file_is_cut_after_it_is_redacted(agent):
    text = f"{'word ' * 40_000}<private>{'zebra ' * 30_000}</private>{'more ' * 30_000}otter"
    reply = agent.upload("big.txt", text.encode()).json()
    assert (len(reply["ids"]), "zebra" in whole_database()) == (2, False)
    assert agent.recall("otter")[0]["session_id"] == reply["session_id"]


@pytest.mark.parametrize("data", [b"", b" \n", b"%PDF-1.7", b"\x89PNG\r\n", b"a\0b", b"caf\xe9"])
def test_what_is_not_text_is_refused(agent, data):
    refused = agent.upload("file", data)
    assert (refused.status_code, refused.json()["detail"][:5], agent.contents()) == (
        400,
        "file:",
        [],
    )


def test_a_body_that_is_no_form_is_refused(agent):
    assert agent.send("POST", "upload_file", {"file": "x"}).status_code == 400

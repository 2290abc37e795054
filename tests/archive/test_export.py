import json
import secrets
import socket
import zipfile
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from uuid import UUID, uuid4

import pytest
from django.utils import timezone
from memory_cloud import read_export_package_bytes

from awareness.archive import layout
from awareness.archive.ids import Mask
from awareness.client.importers import archives
from awareness.runtime.errors import CommandError
from squads.schedules.firing import fire_due
from tests.support.api import CARDS, unzipped

ODD = 'Line\u2028break, 支付 and "quotes"'
COMMIT = "9f8e7d6c5b4a39281706f5e4d3c2b1a098765432"


def furnish(agent):
    agent.ok(
        "PATCH", "", {"description": "A shop", "config": {"agent_profiles": [{"key": "lead"}]}}
    )
    insights = {
        "turn_brief": "A brief",
        "knowledge_cards": [f"The cache lasts {n} minutes" for n in (2, 3)],
        "risks": [{"title": "A risk", "mitigation": "Care"}],
        "skills": [{"name": "Ship", "methods": ["Build"]}],
        "relations": [{"source": "shop", "target": "cache"}],
    }
    source = agent.record(ODD, session_id="s", actor="user", tags=["t"], insights=insights)
    agent.submit(
        skills=[
            {"name": "Ship", "methods": ["Build", "Tag"], "source_card_ids": source["card_ids"]}
        ]
    )
    agent.ok(
        "POST",
        f"insights/reviews/{agent.ok('GET', 'insights/reviews')['reviews'][0]['id']}/dismiss",
    )
    old = [agent.card(f"Deploy on {day}", key="deploy") for day in ("Monday", "Thursday")][-1]
    agent.card("Deploy on any day", supersedes=old["id"], pinned=True)
    agent.ok("POST", "/v3/documents", {"content": "A document", "containerTag": agent.memory_id})
    later, first = agent.post_tasks([{"title": "Later", "after": ["First"]}, "First"])
    agent.move(first, "open", claim_token=agent.claim(first, "w"), handoff={"goal": "More"})
    agent.move(first, "done", result="Finished", agent_role="w")
    agent.move(first, verified_by="lead")
    agent.claim(later, "w")
    terms = {"review": True, "for_role": "w", "touches": ["src/*.py"]}
    token = agent.claim(reviewed := agent.post_task("Reviewed", **terms), "w")
    run = {
        "log": "A log\n",
        "branch": "b",
        "commit": COMMIT,
        "check": {"passed": True},
        "cost": 0.5,
    }
    agent.move(reviewed, "done", claim_token=token, run=run | {"input_tokens": 123456789})
    agent.lead(reviewed, "comments", text="A comment")
    agent.ok("POST", "schedules", {"title": "Tidy", "cron": "@daily", "timezone": "Asia/Tokyo"})
    fire_due(timezone.now() + timedelta(days=1))
    return source["id"]


def exported(agent, tmp_path):
    path = tmp_path / f"{len([*tmp_path.iterdir()])}.zip"
    path.write_bytes(b"".join(agent.send("POST", "export").streaming_content))
    return path


def contents(agent):
    files = unzipped(agent.send("POST", "export"))
    return files | {layout.MANIFEST: json.loads(files[layout.MANIFEST])["counts"]}


def test_export_import_twice_and_export_again_gives_the_same(agent, outsider, bring, tmp_path):
    furnish(agent)
    archive, original = exported(agent, tmp_path), contents(agent)
    assert all(original[name] for name in layout.FILES.values())
    assert "Version 1" in original["markdown/cards.md"]
    first, second = bring(archive, outsider), bring(archive, outsider)
    assert (first["problems"], first["known"], second["added"], second["known"]) == (
        [],
        {},
        {},
        first["added"],
    )
    assert contents(outsider) == original

    assert outsider.recalled("which day do we deploy")[0] == "Deploy on any day"
    assert outsider.board()["totals"] == agent.board()["totals"]
    # Nor does either archive add anything to the memory that it came from.
    assert bring(archive)["added"] == bring(exported(outsider, tmp_path))["added"] == {}


@pytest.mark.parametrize("own", [True, False])
def test_what_was_deleted_does_not_come_back_and_links_still_hold(
    agent, outsider, bring, tmp_path, own
):
    furnish(agent)
    archive, target = exported(agent, tmp_path), agent if own else outsider
    bring(archive, target)
    doomed = [target.recall("支付")[0]["id"], target.board("status=done")["action_items"][0]["id"]]
    doomed += [target.ok("GET", f"{CARDS}?pinned=true")["cards"][0]["id"]]
    target.ok("POST", "content/delete", {"ids": doomed})
    target.ok("DELETE", "schedules/Tidy")
    after = contents(target)
    assert not any(x in str(after) for x in ("支付", "A brief", "Finished", "any day", "Care"))
    # A later write said this too.
    assert [each["name"] for each in target.ok("GET", "skills")["skills"]] == ["Ship"]
    assert bring(archive, target)["added"] == {}
    assert contents(target) == after


def test_an_imported_task_keeps_its_review_its_comments_and_its_runs(
    agent, outsider, bring, tmp_path
):
    def seen_by(reader):
        (listed,) = reader.board("status=blocked")["action_items"]
        task, own = listed["id"], ("id", "memory_id", "created_by")
        comments = reader.on_board("GET", f"/{task}/comments")
        kept = {name: value for name, value in listed.items() if name not in own}
        return kept, comments, reader.runs(task), reader.logs(task)

    furnish(agent)
    # A log of the greatest length, with characters that JSON writes six times as long.
    token = agent.claim(noisy := agent.post_task("Noisy"))
    agent.report(noisy, token, log="\x1b" * 2**20 + "é")
    assert bring(exported(agent, tmp_path), outsider)["problems"] == []
    assert seen_by(outsider) == seen_by(agent)
    task, _, (run,), _ = seen_by(outsider)
    assert (task["stage"], task["commit"], run["outcome"]) == ("review", COMMIT, "review")
    assert "A comment" in contents(outsider)["markdown/tasks.md"]


@pytest.mark.parametrize(
    "edited", [{"commit": "--exec=x"}, {"touches": ["/etc"]}, {"stage": "landing"}]
)
def test_an_archived_task_is_checked_like_a_posted_one(agent, edited):
    records = [{"id": str(uuid4()), "title": "x", **each} for each in (edited, {})]
    reply = agent.ok("POST", "import", {"type": "archived_task", "records": records})
    assert f"{next(iter(edited))}:" in str(reply) and agent.board()["total"] == 1


def test_its_files_are_dated_and_compressed(agent, tmp_path, monkeypatch):
    monkeypatch.setattr(timezone, "now", lambda: datetime(2031, 2, 3, 4, 5, 6, tzinfo=UTC))
    with zipfile.ZipFile(exported(agent, tmp_path)) as archive:
        stamps = {(each.date_time, each.compress_type) for each in archive.infolist()}
    assert stamps == {((2031, 2, 3, 4, 5, 6), zipfile.ZIP_DEFLATED)}


def test_the_sdks_reader_opens_it(agent):
    agent.record(ODD)
    read = read_export_package_bytes(b"".join(agent.send("POST", "export").streaming_content))
    assert ([each["content"] for each in read["chunks"]], read["manifest"]["version"]) == ([ODD], 1)


def rewritten(archive, changes):
    with zipfile.ZipFile(archive) as old:
        files = {name: old.read(name).decode() for name in old.namelist()}
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as new:
        for name, text in (files | changes(files)).items():
            new.writestr(name, text)
    return archive


@pytest.mark.parametrize(
    ("extra", "cause"),
    [
        *(({name: "x"}, "unsafe path") for name in ("../x", "/etc/x", "a\\..\\..\\x", "C:x")),
        ({"big": "0" * 2**20}, "too large"),
        ({layout.MANIFEST: '{"format": "awareness-server", "version": 99}'}, "newer release"),
        ({layout.MANIFEST: "{}"}, "not an export"),
    ],
)
def test_an_unsafe_or_oversized_archive_is_refused_whole(
    agent, outsider, bring, tmp_path, monkeypatch, extra, cause
):
    agent.record("x")
    monkeypatch.setattr(archives, "MOST_BYTES", 2**20)
    with pytest.raises(CommandError, match=cause):
        bring(rewritten(exported(agent, tmp_path), lambda _: extra), outsider)
    assert outsider.contents() == []


@pytest.mark.parametrize(
    ("old", "new"), [("", ""), ('"from"', '"since"'), ('"a.py"', "7"), ('"main"', "[]")]
)
def test_a_place_in_the_code_comes_across_unless_it_is_damaged(
    agent, outsider, bring, tmp_path, old, new
):
    cited = [{"path": "a.py", "from": 1, "to": 2, "fingerprint": "a" * 32}]
    agent.record("Retries were added", files=["b.py"], commit="c" * 40, branch="fix")
    agent.card("Retries stop at five", citations=cited, branch="main")

    def damage(files):
        return {(name := layout.FILES["card"]): files[name].replace(old, new)}

    bring(rewritten(exported(agent, tmp_path), damage), outsider, status=int(bool(old)))
    places = {x["branch"]: (x["files"], x.get("citations")) for x in outsider.recall("retries")}
    assert places == {"fix": (["b.py"], None)} | ({} if old else {"main": (["a.py"], cited)})


def test_a_damaged_row_costs_no_other_and_breaks_no_page(agent, outsider, bring, tmp_path):
    def damage(files):
        """Each field of each table's first row, made wrong in turn, under a new id."""
        odd, n = [None, 7, "x", ["x"], {"x": [1]}, 10**30, "PGPASSWORD=tr0ub4dor-x"], 0
        changed = {}
        for name in [*layout.FILES.values()][1:]:
            row, lines = json.loads(files[name].split("\n")[0]), [files[name], "{broken\n"]
            for field in row:
                for value in (odd[n % 7], odd[(n + 3) % 7]):
                    n += 1
                    new = {
                        "id": f"01900000-0000-7000-8000-{n:012}",
                        "versions": [],
                        "external_id": "",
                    }
                    new["versions"] = [
                        {**x, "id": f"01900000-0001-7000-8000-{n:012}"}
                        for x in row.get("versions", [])[:1]
                    ]
                    lines.append(json.dumps({**row, **new, field: value}) + "\n")
            changed[name] = "".join(lines)
        return changed

    furnish(agent)
    report = bring(rewritten(exported(agent, tmp_path), damage), outsider, status=1)
    assert any(
        "cards.jsonl:" in each["where"] and "JSON" in each["cause"] for each in report["problems"]
    )
    assert "Deploy on any day" in outsider.cards()
    for path in (
        "context?query=cache",
        "skills",
        "rules",
        "schedules",
        "insights/action-items",
        "events/stream?last_event_id=0",
    ):
        assert outsider.send("GET", path).status_code == 200
    assert contents(outsider)


@pytest.mark.slow
def test_paused_downloads_hold_no_thread(server, account):
    # Far more than the sockets' buffers hold, in a field that is not indexed.
    noise = [
        {"title": str(n), "status": "done", "detail": secrets.token_urlsafe(15_000)}
        for n in range(300)
    ]
    account.post_tasks(noise)
    request = f"POST /api/v1/memories/{account.memory_id}/export HTTP/1.1\r\nHost: localhost\r\n"
    with ExitStack() as stack:
        for _ in range(9):
            client = stack.enter_context(socket.socket())
            client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
            client.settimeout(60)
            client.connect(("127.0.0.1", server.port))
            client.sendall(f"{request}Authorization: Bearer {account.key}\r\n\r\n".encode())
            assert client.recv(12) == b"HTTP/1.1 200"
        assert account.board("limit=1")["total"] == 300


def test_the_commands_carry_a_memory_across(server, account, tmp_path):
    def run(memory, *arguments):
        given = {"BASE_URL": memory.url, "API_KEY": memory.key, "MEMORY_ID": memory.memory_id}
        variables = {f"AWARENESS_{name}": value for name, value in given.items()}
        return server.run(*arguments, cwd=tmp_path, **variables).stdout

    account.record("The proxy listens on port 8443.")
    other, archive = account.new_memory(), run(account, "export").strip()
    assert (
        run(other, "import", archive) == "Added: event (1)\nSkipped, as already there: memory (1)\n"
    )
    assert other.recall("proxy port")


def test_a_dry_run_counts_what_the_import_adds(agent, outsider, bring, tmp_path):
    furnish(agent)
    archive = exported(agent, tmp_path)
    dry, real = bring(archive, outsider, dry_run=True), bring(archive, outsider)
    assert (dry["problems"], dry["added"]["relation"]) == ([], real["added"]["relation"])


def test_an_archives_ids_reach_no_other_memory(agent, outsider, bring, tmp_path):
    furnish(agent)
    archive = exported(agent, tmp_path)
    bring(archive, outsider)
    theirs, own = UUID(outsider.recall("支付")[0]["id"]), Mask(UUID(agent.memory_id))
    row = json.loads(unzipped(agent.send("POST", "export"))[layout.FILES["task"]].split("\n")[0])
    row |= {"id": str(uuid4()), "title": "Edited"}
    row["history"][0]["note_id"] = str(own.outward(theirs))
    reply = agent.ok("POST", "import", {"type": "archived_task", "records": [row]})
    assert reply["results"] == [{"outcome": "added"}]
    agent.ok("POST", "content/delete", {"ids": [str(own.inward(UUID(row["id"])))]})
    assert outsider.recalled("支付") == [ODD]

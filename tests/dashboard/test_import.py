"""An upload's way from the Import page to the worker, and what can happen on it."""

import io
import json
import tempfile
import threading
import tracemalloc
from datetime import timedelta

import pytest
from django.db import connection
from django.utils import timezone
from psycopg.pq import Conninfo

from awareness.accounts.models import Member
from awareness.archive import exchange
from awareness.archive.models import Upload, UploadPart
from awareness.archive.uploads import queue, receiving, scratch
from awareness.client.importers import sending
from awareness.core import shutdown
from awareness.dashboard.importing import running
from awareness.runtime import dumps
from memories.health import report_worker_alive
from tests.billing.conftest import limit, plans  # noqa: F401
from tests.support.api import whole_database
from tests.support.transcripts import claude
from tests.support.uploads import Sender, upload

SECRET = "ghp_" + "a1B2c3D4e5F6" * 3
NOTES = {"a.md": "# Apples\n\nThey keep until March.", "b.md": "# Pears\n\nThey do not."}


@pytest.fixture(autouse=True)
def temporary(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    return tmp_path


@pytest.fixture
def small_parts(monkeypatch):
    monkeypatch.setattr(receiving, "PART_BYTES", 16)


def transcript(turns, **fields):
    lines = (claude(n, "user", f"Request {n}", **fields) for n in range(turns))
    return {"s1.jsonl": "".join(json.dumps(each) + "\n" for each in lines)}


def age(**time):
    Upload.across_tenants.update(touched_at=timezone.now() - timedelta(**time))


def assert_no_bytes_left(temporary):
    assert not UploadPart.across_tenants.exists()
    assert not any(Upload.across_tenants.values_list("listing", flat=True))
    assert list(temporary.iterdir()) == []


@pytest.fixture
def after_first_batch(monkeypatch):
    """Has something happen while a transcript is being imported, two turns at a time."""
    monkeypatch.setattr(sending, "BATCH_RECORDS", 2)
    monkeypatch.setattr(running, "PROGRESS_SECONDS", 0)
    real = exchange.take_records

    def arrange(happen):
        def take_records(*arguments):
            monkeypatch.setattr(exchange, "take_records", real)
            reply = real(*arguments)
            happen()
            return reply

        monkeypatch.setattr(exchange, "take_records", take_records)

    return arrange


def test_the_page_shows_each_step_and_then_the_report(agent, small_parts):
    sender = Sender(agent, NOTES | {"c.md": ""})
    assert 'class="empty"' in sender.shown()
    sender.begin().send_next()
    assert 'value="16" aria-label="Sent"' in sender.shown()
    assert "worker is not running" in sender.send_rest().shown()
    report_worker_alive()
    assert "It waits for its turn" in sender.shown()
    sender.finish()
    shown = sender.shown()
    assert "<dt>Found</dt><dd>Markdown (3)</dd>" in shown
    assert "<dt>Added</dt><dd>card (2)</dd><dt>Skipped, as faulty</dt><dd>1</dd>" in shown
    assert "<code>c.md</code>: it has no text" in shown
    assert ("Done, with faults" in shown, "every 1s" in shown) == (True, False)


def test_an_upload_goes_on_where_it_was_and_takes_no_part_twice(agent, small_parts):
    first = Sender(agent, NOTES, modified=1).begin()
    first.send_next()
    assert first.post_part(0, 16).json() == first.post_part(32, 48).json() == first.next
    assert first.post_part(16, 20).status_code == 400
    reloaded = Sender(agent, NOTES, modified=1).begin()
    assert reloaded.next == first.next
    assert Sender(agent, NOTES, modified=1, dry_run=True).begin().next["id"] != first.next["id"]
    assert reloaded.finish()["added"] == {"card": 2}
    assert first.post_part(16, 32).json()["start"] == len(first.stream)
    assert sorted(agent.cards()) == ["They do not.", "They keep until March."]


def test_a_file_that_the_browser_lost_halfway_is_left_out_whole(agent, small_parts):
    sender = Sender(agent, NOTES).begin()
    sender.send_next()
    sender.send_next(unreadable="[0]")
    (problem,) = sender.finish()["problems"]
    assert (problem["where"], agent.cards()) == ("a.md", ["They do not."])


def test_a_secret_is_never_readable_in_the_database_and_no_bytes_stay(agent, temporary):
    files = {f"{SECRET}.md": "", "a.md": f"---\ndate: {SECRET}\n---\nThe token is {SECRET}."}
    sender = Sender(agent, files).begin().send_rest()
    assert UploadPart.across_tenants.exists()
    for _ in ("waiting", "done"):
        assert not any(x in whole_database() for x in (SECRET[4:30], SECRET.encode().hex()))
        report = sender.finish()
    assert (report["redactions"], len(report["problems"])) == ({"token": 1}, 2)
    assert_no_bytes_left(temporary)


def test_memory_does_not_grow_with_an_upload(agent, monkeypatch):
    monkeypatch.setattr(receiving, "PART_BYTES", 2**18)
    sender = Sender(agent, transcript(200, padding="x" * 2**16)).begin().send_rest()
    tracemalloc.start()
    try:
        assert sender.finish()["added"] == {"event": 200}
        assert tracemalloc.get_traced_memory()[1] < len(sender.stream) / 2
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("is_whole", "time", "said"),
    [(False, {"hours": 2}, "did not all arrive"), (True, {"days": 2}, "No worker took it up")],
)
def test_an_upload_that_is_left_is_dropped(agent, small_parts, temporary, is_whole, time, said):
    sender = Sender(agent, NOTES).begin()
    sender.send_rest() if is_whole else sender.send_next()
    age(seconds=30)
    assert ("Paused" in sender.shown()) != is_whole
    age(**time)
    running.import_waiting()
    assert (said in sender.shown(), agent.cards()) == (True, [])
    assert sender.post_part(16, 32).status_code == 409
    assert_no_bytes_left(temporary)
    age(days=8)
    running.import_waiting()
    assert not Upload.across_tenants.exists()


def test_stopping_keeps_what_was_imported_and_says_so(agent, after_first_batch, temporary):
    sender = Sender(agent, transcript(10)).begin()
    after_first_batch(lambda: sender.browser.post(f"{sender.address}/stop"))
    assert (sender.finish()["added"], len(agent.contents())) == ({"event": 2}, 2)
    assert "You stopped it. What it had imported stays." in sender.shown()
    assert_no_bytes_left(temporary)
    assert "ended already" in sender.browser.post(f"{sender.address}/stop", follow=True).text
    assert upload(agent, transcript(10))["added"] == {"event": 8}


def test_a_worker_that_shuts_down_leaves_it_to_the_next(agent, after_first_batch, monkeypatch):
    monkeypatch.setattr(shutdown, "begun", threading.Event())
    after_first_batch(shutdown.begun.set)
    sender = Sender(agent, transcript(10)).begin()
    sender.finish()
    assert (Upload.across_tenants.get().state, len(agent.contents())) == ("waiting", 2)
    shutdown.begun.clear()
    assert (sender.finish()["added"], len(agent.contents())) == ({"event": 8}, 10)
    assert "began again" in sender.shown()


def test_a_killed_workers_upload_is_taken_over_and_its_files_are_removed(agent, temporary):
    sender = Sender(agent, NOTES).begin().send_rest()
    with scratch.laid_out(queue.take_next(), lambda: None) as (top, _):
        running.import_waiting()
        assert ((top / "a.md").exists(), agent.cards()) == (True, [])
    top.mkdir(parents=True)
    (top / "a.md").write_text(SECRET)
    age(minutes=5)
    assert sender.finish()["added"] == {"card": 2}
    assert_no_bytes_left(temporary)


def test_an_upload_that_kills_every_worker_is_given_up(agent, temporary):
    sender = Sender(agent, NOTES).begin().send_rest()
    for _ in range(queue.MOST_ATTEMPTS):
        assert queue.take_next()
        age(minutes=5)
    running.import_waiting()
    assert "failed on it several times" in sender.shown()
    assert_no_bytes_left(temporary)


@pytest.mark.slow
@pytest.mark.django_db(transaction=True)
def test_a_backup_holds_no_part(agent):
    sender = Sender(agent, NOTES).begin().send_rest()
    sealed = bytes(UploadPart.across_tenants.get().sealed).hex()
    known = {each.keyword.decode() for each in Conninfo.get_defaults()}
    parameters = {x: y for x, y in connection.get_connection_params().items() if x in known}
    dumps.dump(parameters, dumped := io.BytesIO())
    assert [x.encode() in dumped.getvalue() for x in (sender.next["id"], sealed)] == [True, False]


def test_parts_that_a_backup_left_out_end_it_with_a_reason(agent):
    sender = Sender(agent, NOTES).begin().send_rest()
    UploadPart.across_tenants.all().delete()
    sender.finish()
    assert "The server no longer has its files." in sender.shown()


def test_a_plans_limit_stops_it_and_is_named(agent, limit, monkeypatch, temporary):  # noqa: F811
    monkeypatch.setattr(sending, "BATCH_RECORDS", 2)
    limit(monthly_writes=4)
    sender = Sender(agent, transcript(10)).begin()
    assert sender.finish()["added"] == {"event": 4}
    assert all(x in sender.shown() for x in ("has a limit of 4", "What it had imported stays"))
    assert_no_bytes_left(temporary)


def test_a_viewer_is_not_offered_it_and_a_lost_right_ends_it(agent, after_first_batch):
    page = Sender(agent.colleague("viewer"), NOTES).shown()
    assert (
        'type="file"' in page,
        "/import" in page.partition("<main")[0].partition("<header")[2],
    ) == (False, False)
    member = agent.colleague("member")
    them = Member.across_tenants.filter(id=member.caller.member_id)
    after_first_batch(lambda: them.update(role="viewer"))
    sender = Sender(member, transcript(10)).begin()
    assert sender.finish()["added"] == {"event": 2}
    assert "The viewer role cannot write." in sender.shown()


def test_an_upload_is_its_senders_alone_and_goes_with_its_memory(agent, small_parts):
    sender = Sender(agent, {"diary.md": "Dear diary, " * 9}).begin()
    sender.send_next()
    other = agent.colleague("admin").browser()
    assert "diary" not in other.get(sender.page).text
    assert other.post(f"{sender.address}/stop").status_code == 404
    assert other.get(f"{sender.address}/report").status_code == 404
    agent.send("DELETE", "")
    assert not (Upload.across_tenants.exists() or UploadPart.across_tenants.exists())


@pytest.mark.parametrize(
    ("files", "said"),
    [
        ([], "Choose some files"),
        ([["a.zip", 2**31 + 1, 0]], "more than 2 GiB"),
        ([["a.md", 1, 0]] * 20_001, "more than 20,000 files"),
        *((x, "did not arrive whole") for x in ([["a.md", -1, 0]], [["a.md"]], [None], ["abc"])),
    ],
)
def test_what_cannot_be_taken_is_refused_before_it_is_sent(agent, files, said):
    address = f"/memories/{agent.memory_id}/import/uploads"
    response = agent.browser().post(address, {"files": json.dumps(files)})
    assert (response.status_code in (400, 413), said in response.text) == (True, True)


def test_a_workspace_cannot_fill_the_database_with_uploads(agent, outsider):
    def begin(sender, name):
        files = json.dumps([[name, 2**30 + 1, 0]])
        return sender.browser().post(
            f"/memories/{sender.memory_id}/import/uploads", {"files": files}
        )

    assert begin(agent, "a.zip").status_code == 200
    assert "too much on its way" in begin(agent.colleague("member"), "b.zip").text
    assert begin(outsider, "b.zip").status_code == 200

"""The least that `awareness hook` must do. test_hooks.py has the rest, among the slow tests."""

import json
import sys

CENTS = "We decided to store invoice totals as integer cents."


def test_the_next_conversation_is_told_at_once_and_another_project_never(user, shop):
    blog = user.project("blog")
    shop.exchange("s1", CENTS, "Noted.")
    shop.events()
    (shop.folder / "src").mkdir()
    assert CENTS in shop.hook("SessionStart", "s2", source="startup", cwd=shop.folder / "src")
    assert CENTS in shop.hook("UserPromptSubmit", "s3", prompt="How do we store invoice totals?")
    assert blog.hook("SessionStart", "s2") == ""


def test_a_hook_loads_no_library_and_little_of_pythons_own(user, shop):
    payload = {"hook_event_name": "UserPromptSubmit", "session_id": "s", "prompt": CENTS}
    done = user.run(
        shop.folder,
        "hook",
        "claude-code",
        stdin=json.dumps(payload).encode(),
        PYTHONPROFILEIMPORTTIME="1",
    )
    after_start = done.stderr.partition("awareness")[2].splitlines()[1:]
    loaded = {line.rpartition("|")[2].strip().partition(".")[0] for line in after_start}
    assert "socket" in loaded
    assert loaded - sys.stdlib_module_names == {"awareness"}
    assert loaded.isdisjoint({"dataclasses", "http", "ssl", "subprocess", "tempfile", "logging"})

"""`awareness install` and `uninstall`, in a scratch home."""

import json
import tomllib

import pytest

from awareness.client.install.jsonc import JsonDocument
from awareness.core.ids import digest
from tests.support.server import AWARENESS

HOSTS = ("claude-code", "codex", "gemini", "opencode", "cursor", "vscode")
THEIRS = {
    ".claude/settings.json": json.dumps(
        {
            "hooks": {
                "Stop": [
                    {
                        "hooks": [
                            {"type": "command", "command": "awareness hook claude-code && say done"}
                        ]
                    }
                ]
            }
        },
        indent=4,
    ),
    ".claude.json": '{"numStartups":3,"mcpServers":{},"naïve":1.50}',
    ".codex/config.toml": (
        '# Mine\r\nmodel = "o"  # why\r\n\r\n[mcp_servers.docs]\r\ncommand = "docs"\r\n\r\n'
        "[tui]\r\ntheme = 'dark'\r\n"
    ),
    ".gemini/settings.json": '{\r\n\t// Mine\r\n\t"url": "http://x/*y*/" // why\r\n}\r\n',
    ".config/opencode/opencode.jsonc": '{\n  /* Mine */\n  "mcp": {\n    "docs": {},\n  },\n}\n',
    ".cursor/mcp.json": "\ufeff{}\n",
}


def files_in(folder):
    found = (x for x in folder.rglob("*") if ".git" not in x.parts)
    return {str(x.relative_to(folder)): x.is_file() and x.read_bytes().decode() for x in found}


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())


@pytest.mark.parametrize("theirs", [{}, THEIRS])
def test_it_merges_once_and_uninstall_restores_every_byte(user, theirs):
    write(user.home, theirs)
    before = files_in(user.home)
    shop = user.project("shop", *HOSTS)
    after = files_in(user.home)
    for name, text in theirs.items():
        rest = iter(after[name])
        assert all(character in rest for character in text), name
        assert ("\r\n" in text) == ("\n" not in after[name].replace("\r\n", "") and "\n" in text)
    servers = tomllib.loads(after[".codex/config.toml"])["mcp_servers"]
    assert servers["awareness"] == {
        "command": AWARENESS,
        "args": ["mcp", "--data-dir", str(user.data)],
    }
    assert (
        "trust" not in JsonDocument(after[".gemini/settings.json"]).value["mcpServers"]["awareness"]
    )
    assert sum(name.endswith("SKILL.md") for name in after) == 4 * 6
    assert not any(
        secret in (text or "") for text in after.values() for secret in ("aw_", "awt_", "{{")
    )
    assert files_in(shop.folder) == {}

    assert shop.said() == shop.said("context_checkpoint") == []
    assert shop.status() == dict.fromkeys(["last_capture", "last_injection", "last_error"]) | {
        "installed": True,
        "waiting": 0,
        "refused": 0,
    }
    again = user.json(shop.folder, "install", *HOSTS)["hosts"]
    assert [(x["ok"], x["changed"]) for x in again.values()] == [(True, [])] * 6
    assert files_in(user.home) == after
    user.run(user.home, "uninstall")
    assert files_in(user.home) == before


def test_it_adds_what_an_earlier_version_did_not_install(user):
    shop, file = user.project("shop", "claude-code"), user.home / ".claude/settings.json"
    whole, earlier = json.loads(file.read_text()), json.loads(file.read_text())
    (group,) = earlier["hooks"].pop("PreToolUse")
    assert {"Read", "Edit", "Bash"} <= set(group["matcher"].split("|"))
    file.write_text(json.dumps(earlier))
    before = files_in(user.home)
    assert f"{AWARENESS} install claude-code\n" in user.run(shop.folder, "status").stdout
    assert user.json(shop.folder, "status")["outdated_hosts"] == ["claude-code"]
    assert files_in(user.home) == before
    user.run(shop.folder, "install", "claude-code")
    assert json.loads(file.read_text()) == whole
    assert " install" not in user.run(shop.folder, "status").stdout


def test_status_tells_an_earlier_versions_plugin_from_one_that_the_user_edited(user):
    shop = user.project("shop", "opencode", "cursor")
    plugin = user.home / ".config/opencode/plugins/awareness.js"
    plugin.write_text(other := "// Another plugin\n")
    assert user.json(shop.folder, "status")["outdated_hosts"] == []

    receipts = json.loads((user.data / "installed.json").read_text())
    receipts["opencode"]["files"][str(plugin)] = digest(other)
    (user.data / "installed.json").write_text(json.dumps(receipts))
    assert user.json(shop.folder, "status")["outdated_hosts"] == ["opencode"]

    (user.home / ".cursor/mcp.json").write_text("{")
    assert user.json(shop.folder, "status")["outdated_hosts"] == ["opencode", "cursor"]


def test_it_finds_hosts_says_what_to_approve_and_suggests_the_history(user):
    folder = user.repository("shop")
    assert "No agent host was found" in user.run(folder, "install", check=False, PATH="").stderr
    assert "'vim' is not a host" in user.run(folder, "install", "vim", check=False).stderr
    (user.home / "codex").mkdir()
    variables = {"PATH": "", "CODEX_HOME": str(user.home / "codex"), "AWARENESS_CAPTURE": "0"}
    printed = user.run(folder, "install", **variables, **user.signed_in()).stdout
    assert "Codex captures" in printed and "trust it" in printed and "import --history" in printed
    assert [each.name for each in user.home.iterdir()] == ["codex"]
    user.run(folder, "uninstall")
    assert list(user.home.rglob("*")) == [user.home / "codex"]


@pytest.mark.parametrize(
    ("host", "name", "text", "cause"),
    [
        ("claude-code", ".claude/settings.json", '{\n"a": 1\n"b": 2}', "line 3 is not valid JSON"),
        ("claude-code", ".claude.json", '{"a": ', "ends too early"),
        ("claude-code", ".claude/settings.json", '{"hooks": []}', "hooks is not an object"),
        ("claude-code", ".claude/settings.json", '{\n"a": 1 // b\n}', "line 2 has a comment"),
        ("gemini", ".gemini/settings.json", '{"a": ",]", "b": [1, /**/ ]}', "has a comma before"),
        (
            "claude-code",
            ".claude/settings.json",
            '{"disableAllHooks": true}',
            "turns all hooks off",
        ),
        ("codex", ".codex/hooks.json", "\ufeff{}", "has a byte-order mark"),
        ("gemini", ".gemini/settings.json", "{}".encode("utf-16"), "not text in UTF-8"),
        ("codex", ".codex/config.toml", "[a\n", "not valid TOML"),
        ("codex", ".codex/config.toml", '[mcp_servers.awareness]\nurl = "x"', "another server"),
    ],
)
def test_a_file_that_cannot_be_merged_is_left_with_its_cause(user, shop, host, name, text, cause):
    write(user.home, {name: text})
    done = user.run(shop.folder, "install", host, "cursor", "--json", check=False)
    reports = json.loads(done.stdout)["hosts"]
    assert (done.returncode, reports[host]["ok"], reports["cursor"]["ok"]) == (1, False, True)
    assert f"{user.home / name} was left as it is" in done.stderr and cause in done.stderr
    written = {x for x in user.home.rglob("*") if x.is_file()}
    assert written == {user.home / name, user.home / ".cursor/mcp.json"}
    assert (user.home / name).read_bytes() == (text if isinstance(text, bytes) else text.encode())


def test_what_the_user_changes_afterwards_survives(user):
    (linked := user.folder / "dotfiles.json").write_text("{}")
    linked.chmod(0o640)
    (user.home / ".gemini").mkdir()
    (settings := user.home / ".gemini/settings.json").symlink_to(linked)
    shop = user.project("shop", "gemini")
    value = json.loads(linked.read_text().replace(AWARENESS, "/moved/bin/awareness"))
    value["mcpServers"]["awareness"]["trust"] = True
    value["hooks"]["AfterAgent"][0]["hooks"].append(own := {"command": "notify"})
    linked.write_text(json.dumps(value))
    (skill := user.home / ".gemini/skills/awareness-save/SKILL.md").write_text("Mine")

    assert user.json(shop.folder, "install", "gemini")["hosts"]["gemini"]["left"] == [str(skill)]
    assert json.loads(linked.read_text()) == json.loads(
        json.dumps(value).replace("/moved/bin/awareness", AWARENESS)
    )
    user.run(shop.folder, "uninstall", "gemini")
    assert json.loads(settings.read_text()) == {"hooks": {"AfterAgent": [{"hooks": [own]}]}}
    assert (settings.is_symlink(), linked.stat().st_mode & 0o777) == (True, 0o640)
    assert list(user.home.rglob("SKILL.md")) == [skill]


def test_a_round_trip_that_fails_is_reported_and_leaves_nothing_to_send(user):
    memory = user.account.new_memory()
    key = user.account.call("POST", "/apikeys", {"access": "read", "memory_id": memory.memory_id})
    variables = user.signed_in() | {"AWARENESS_API_KEY": key["api_key"]}
    done = user.run(user.repository("shop"), "install", "codex", check=False, **variables)
    assert done.returncode == 1
    assert "captured nothing" in done.stderr and "read-only key" in done.stderr
    assert not list(user.data.glob("hooks/*/outbox/*"))

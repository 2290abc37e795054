"""`awareness work` with each real host, a scripted model and a real server."""

import json
from pathlib import Path

import pytest

from awareness.client.hosts import host_named
from tests.hosts.model import Call, Model, Refuse, Say
from tests.hosts.programs import ClaudeCode, Codex, Gemini, OpenCode1, OpenCode2, write
from tests.support.programs import npm_installed

pytestmark = pytest.mark.slow

CHECK = """STRICT=1 sh check.sh && sh -c 'echo "checked (all, of it): $((6 * 7))"' | cat"""
# What it prints is not in the command itself.
UNLISTED = "sh -c 'echo unlisted-$((1 + 1)) | tee {}'"
WIDER = {
    "claude-code": "--allowedTools=Bash",
    "codex": "--sandbox=danger-full-access",
    "gemini": "--yolo",
    "opencode": "--auto",
}


@pytest.fixture
def model():
    with Model() as running:
        yield running


@pytest.fixture(params=[ClaudeCode, Codex, Gemini, OpenCode1, OpenCode2])
def host(request, user, model):
    return request.param(npm_installed(Path(__file__).parent), user.home, model)


class Squad:
    """A repository with one task on its board."""

    def __init__(self, user, host, *installed):
        self.user, self.host, self.project = user, host, user.project("shop", *installed)
        self.memory, self.folder = self.project.memory, self.project.folder
        write(user.home / ".gitconfig", "[user]\nname = Test\nemail = test@example.com\n")
        write(self.folder / "check.sh", 'test "$STRICT" && test -e price.txt\n')
        self.git, self.start = self.project.git, self.project.commit()

    def work(self, *arguments, **variables):
        """The task and its run."""
        task_id = self.memory.post_task("Show prices")
        (temporary := self.user.folder / "tmp").mkdir()
        variables |= self.host.on_path(host_named(self.host.name).program)
        self.user.run(
            self.folder,
            "work",
            "--once",
            *arguments,
            check=False,
            TMPDIR=str(temporary),
            **variables,
        )
        (run,) = self.memory.on_board("GET", f"/{task_id}/runs")["runs"]
        pieces = self.memory.on_board("GET", f"/{task_id}/logs")["pieces"]
        self.log = "".join(each["text"] for each in pieces)
        return self.memory.task(task_id), run

    def deliver(self, *arguments, **variables):
        options = ["--agent", self.host.name, "--worktree", "--check", CHECK, "--merge"]
        return self.work(*options, *arguments, **variables)

    def is_untouched(self):
        return self.git("rev-parse", "HEAD") == self.start and not self.git("status", "--short")


def memory_call(host, tool, **arguments):
    return host.call_of(tool, arguments) if isinstance(host, ClaudeCode) else Call(tool, arguments)


def hide_variables_from_commands(host):
    """As a careful user's settings do, or as Gemini does by itself in GitHub Actions."""
    if isinstance(host, Codex):
        with (host.home / ".codex/config.toml").open("a") as file:
            file.write('\n[shell_environment_policy]\ninherit = "none"\n')
    elif isinstance(host, Gemini):
        host.env["GITHUB_SHA"] = "0" * 40
        # Its sign-in is found only if the run's home leads to the user's.
        write(host.home / ".gemini/.env", f"GEMINI_API_KEY={host.env.pop('GEMINI_API_KEY')}\n")


def test_an_agent_recalls_edits_checks_and_reports_with_nothing_installed(user, host, model):
    squad = Squad(user, host)
    hide_variables_from_commands(host)
    # The worker's memory counts, and not the one to which the folder is connected.
    squad.memory = squad.memory.new_memory()
    squad.memory.record("The staging queue is called marmalade.")
    model.awaited = "awareness_record"
    model.script = [
        memory_call(host, "awareness_recall", query="staging queue"),
        host.edit(Path("price.txt")),
        host.shell(CHECK),
        memory_call(host, "awareness_record", content="Prices are kept in quince."),
        host.shell('awareness task done "Added the price; it passes (twice)."'),
        Say("Finished."),
    ]
    task, run = squad.deliver(**user.signed_in(), AWARENESS_MEMORY_ID=squad.memory.memory_id)

    assert (task["status"], task.get("stage"), run.get("denied", [])) == ("done", "merged", []), (
        squad.log
    )
    assert task["result"] == "Added the price; it passes (twice)."
    assert squad.git("show", "HEAD:price.txt") == "x"
    assert squad.git("diff", "--name-only", squad.start, "HEAD") == "price.txt"
    assert "marmalade" not in model.sent(0)
    assert "called marmalade" in model.sent()
    assert "checked (all, of it): 42" in model.sent()
    assert any("kept in quince" in each["content"] for each in squad.memory.recall("quince"))
    assert (run["input_tokens"], run["output_tokens"]) == (
        100 * len(model.turns),
        5 * len(model.turns),
    )
    assert (run.get("cost", 0) > 0) == host_named(host.name).reports_cost
    assert "Finished.\n" in squad.log
    assert user.account.key not in json.dumps(model.turns)


def test_an_installed_agent_that_is_denied_changes_nothing_and_fails(user, host, model):
    squad = Squad(user, host, host.name)
    edited, written = user.folder / "edited.txt", squad.folder / "written.txt"
    model.script = [host.edit(edited), host.shell(UNLISTED.format(written)), Say("All done.")]
    task, run = squad.deliver()

    assert task["status"] == "failed", squad.log
    causes = ("edited.txt", "echo unlisted")
    if isinstance(host, Codex):
        causes = ("writing outside of the project", "read only file system")
    assert task["reason"].startswith("The agent was denied: ")
    assert all(each in task["reason"] and each in str(run["denied"]) for each in causes)
    assert squad.is_untouched()
    assert not edited.exists()


def test_wider_rights_apply_and_an_error_of_the_model_fails_the_task(user, host, model):
    squad = Squad(user, host)
    written = user.folder / "written.txt"
    model.script = [host.shell(UNLISTED.format(written)), *[Refuse("No credit is left.")] * 20]
    task, _ = squad.deliver(f"--agent-arg={WIDER[host.name]}")

    assert task["status"] == "failed", squad.log
    assert "No credit is left." in task["reason"]
    assert written.read_text() == "unlisted-2\n"
    assert squad.is_untouched()


@pytest.mark.parametrize(
    ("host", "command", "tool"),
    [
        (ClaudeCode, "claude -p", "Write"),
        (Codex, "codex exec", "apply_patch"),
        (Gemini, "gemini --skip-trust", "write_file"),
    ],
    indirect=["host"],
)
def test_a_plain_command_whose_edit_is_denied_fails(user, host, model, command, tool):
    squad = Squad(user, host)
    model.script = [host.edit(squad.folder / "price.txt"), Say("All done.")]
    task, _ = squad.work("--", *command.split())

    assert task["status"] == "failed", squad.log
    assert task["reason"].startswith(f"The agent was denied: {tool} ")
    assert squad.is_untouched()

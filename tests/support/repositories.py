"""Real git repositories, and workers whose agent runs each task's detail as a shell script."""

import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

from tests.support.server import AWARENESS

# The prompt is kept in $PROMPT, for scripts that act on what they are told.
_OBEY = """
import json, os, sys
task = json.load(open(os.environ["AWARENESS_TASK_FILE"]))["task"]
os.execve("/bin/sh", ["sh", "-ec", task["detail"]], {**os.environ, "PROMPT": sys.stdin.read()})
"""
OBEDIENT_AGENT = [sys.executable, "-S", "-c", _OBEY]
# Settles a conflict by keeping both sides.
KEEP_BOTH = "sed -i -E '/^(<{7}|={7}|>{7})/d'"
# Lines 5 to 8 are the loop.
RETRY = """\
import time


def charge(card):
    for attempt in range(5):
        if gateway.charge(card):
            return True
        time.sleep(2**attempt)
    return False


def refund(card):
    gateway.refund(card)
    return False
"""


class Repository:
    def __init__(self, folder, home):
        self.folder, self.home = Path(folder), Path(home)
        self.env = {"PATH": "/usr/bin:/bin", "HOME": str(home)}

    @classmethod
    def made_in(cls, parent, files=None):
        (home := parent / "home").mkdir(parents=True)
        (home / ".gitconfig").write_text("[user]\nname = Lead\nemail = lead@example.com\n")
        (folder := parent / "my project").mkdir()
        made = cls(folder, home)
        made.git("init", "-q", "-b", "main")
        made.commit(files or {"README": "A shop.\n"})
        return made

    def git(self, *arguments):
        done = subprocess.run(
            ["git", *arguments], cwd=self.folder, env=self.env, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return done.stdout.rstrip("\n")

    def commit(self, files):
        for name, text in files.items():
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / name).write_text(text)
        self.git("add", "--", *files)
        self.git("commit", "-qm", "By hand")

    def clone(self, name, *options):
        self.git("clone", "-q", *options, ".", str(folder := self.folder.with_name(name)))
        return Repository(folder, self.home)

    def files(self, revision="main"):
        return self.git("ls-tree", "-r", "--name-only", revision).splitlines()

    def show(self, name, revision="main"):
        return self.git("show", f"{revision}:{name}")

    def merged_tasks(self):
        """The ids that the base's own commits name, the oldest first."""
        trailer = "--format=%(trailers:key=Awareness-Task,valueonly)"
        return self.git("log", "--first-parent", "--reverse", trailer, "main").split()

    def leftovers(self):
        """Worktrees, in git's list and on disk, and tasks' branches."""
        listed = self.git("worktree", "list").splitlines()[1:]
        on_disk = [*map(str, self.home.glob("data/worktrees/*/*"))]
        return listed + on_disk + self.git("branch", "--list", "squad/*").split()

    def signed_in(self, account):
        given = {"BASE_URL": account.url, "API_KEY": account.key, "MEMORY_ID": account.memory_id}
        given["DATA_DIR"] = str(self.home / "data")
        return self.env | {f"AWARENESS_{name}": value for name, value in given.items()}

    def start_worker(self, account, *options, agent=OBEDIENT_AGENT, env=None, **streams):
        command = [AWARENESS, "work", *options, *(["--", *agent] if agent else [])]
        variables = self.signed_in(account) | (env or {})
        return subprocess.Popen(command, cwd=self.folder, env=variables, text=True, **streams)

    @contextmanager
    def worker(self, account, *options, **more):
        with self.start_worker(account, *options, **more) as process:
            try:
                yield process
                process.wait(120)
            finally:
                process.kill()

    def work(self, account, *options, status=0, **more):
        """Until it is idle. Returns all that it printed."""
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        with self.worker(account, "--until-idle", *options, **more, **streams) as process:
            printed = process.communicate(timeout=240)[0]
        assert process.returncode == status, printed
        return printed

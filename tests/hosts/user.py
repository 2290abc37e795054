"""A person on a laptop: a scratch home, a cleared environment, and a server somewhere else."""

import json
import subprocess
from pathlib import Path

from awareness.runtime.private_files import write_private
from tests.hosts.programs import cleared_environment
from tests.support.server import AWARENESS, eventually


class User:
    def __init__(self, folder, account):
        # With a space, as in macOS's "Application Support".
        self.folder, self.home, self.data = folder, folder / "home", folder / "App Data"
        self.home.mkdir()
        self.account = account
        self.env = cleared_environment(self.home) | {"AWARENESS_DATA_DIR": str(self.data)}

    def repository(self, name):
        (folder := self.folder / name).mkdir(parents=True)
        subprocess.run(["git", "init", "-q"], cwd=folder, env=self.env, check=True)
        return folder

    def run(self, folder, *arguments, stdin=b"", check=True, **variables):
        done = subprocess.run(
            [AWARENESS, *arguments],
            cwd=folder,
            env=self.env | variables,
            input=stdin,
            capture_output=True,
            timeout=300,
        )
        done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode()
        assert not check or done.returncode == 0, done.stdout + done.stderr
        return done

    def json(self, folder, *arguments, **options):
        return json.loads(self.run(folder, *arguments, "--json", **options).stdout)

    def signed_in(self):
        return {
            "AWARENESS_BASE_URL": self.account.url,
            "AWARENESS_API_KEY": self.account.key,
        }

    def point_at(self, origin):
        path = self.data / "projects.json"
        projects = json.loads(path.read_text())
        write_private(path, json.dumps({x: y | {"origin": origin} for x, y in projects.items()}))

    def project(self, name, *hosts):
        """A new repository, connected, and with these hosts installed."""
        folder = self.repository(name)
        command = ("install", *hosts) if hosts else ("connect",)
        return Project(self, folder, self.json(folder, *command, **self.signed_in())["memory_id"])


class Project:
    def __init__(self, user, folder, memory_id):
        self.user, self.folder, self.memory = user, Path(folder), user.account.at(memory_id)

    def hook(self, event, session, *, host="claude-code", env=None, **fields):
        """What the model is told."""
        about = {"hook_event_name": event, "session_id": session, "cwd": str(self.folder)}
        payload = json.dumps(about | fields, default=str).encode()
        done = self.user.run(self.folder, "hook", host, stdin=payload, **env or {})
        assert done.stderr == ""
        return done.stdout and json.loads(done.stdout)["hookSpecificOutput"]["additionalContext"]

    def exchange(self, session, prompt, answer, **options):
        told = self.hook("UserPromptSubmit", session, prompt=prompt, **options)
        self.hook("Stop", session, last_assistant_message=answer, **options)
        return told

    def git(self, *arguments):
        author = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
        options = {"cwd": self.folder, "env": self.user.env, "text": True}
        return subprocess.check_output(["git", *author, *arguments], **options).strip()

    def commit(self):
        self.git("add", ".")
        self.git("commit", "--allow-empty", "-m", "A change")
        return self.git("rev-parse", "HEAD")

    def places(self):
        return [(x.get("files", []), x.get("commit"), x.get("branch")) for x in self.events()]

    def spooled(self, *queues):
        return [x for queue in queues for x in self.user.data.glob(f"hooks/*/{queue}/*.json")]

    def events(self, event_type="message"):
        """Once all that was captured has been sent, in order."""
        eventually(lambda: not self.spooled("notes", "outbox"))
        listed = self.memory.call("GET", f"/memories/{self.memory.memory_id}/content?limit=500")
        chosen = [each for each in listed if each["event_type"] == event_type]
        return sorted(chosen, key=lambda each: (each["created_at"], each["id"]))

    def said(self, event_type="message"):
        return [each["content"] for each in self.events(event_type)]

    def card(self, summary, **fields):
        path = f"/memories/{self.memory.memory_id}/insights/knowledge-cards"
        return self.memory.call("POST", path, {"summary": summary, **fields})

    def status(self, host="claude-code"):
        return self.user.json(self.folder, "status", check=False)["hosts"][host]

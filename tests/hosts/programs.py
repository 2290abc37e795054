"""The real hosts, each run in a scratch home with a cleared environment and a scripted model."""

import json
import shlex
import subprocess
from pathlib import Path

from tests.hosts.model import Call, Say
from tests.support.programs import need
from tests.support.server import free_port


def cleared_environment(home):
    # Anything that a program sends elsewhere after all meets a closed port on loopback.
    nowhere = f"http://127.0.0.1:{free_port()}"
    proxies = {"HTTP_PROXY": nowhere, "HTTPS_PROXY": nowhere, "NO_PROXY": "127.0.0.1,localhost"}
    return {"PATH": "/usr/bin:/bin", "HOME": str(home), **proxies}


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text if isinstance(text, str) else json.dumps(text, indent=2))


class Program:
    """`name` is the host's name in `awareness install`."""

    summary = "{}"

    def __init__(self, modules, home, model, **variables):
        self.modules, self.home, self.model = modules, Path(home), model
        self.env = cleared_environment(home) | variables
        self.prepare()

    def run(self, project, *arguments, **variables):
        done = subprocess.run(
            [*self.command, *arguments],
            cwd=project,
            env=self.env | {"PWD": str(project)} | variables,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=240,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done

    def on_path(self, program):
        """The variables with which a worker finds it, in a folder that nobody has trusted."""
        script = self.home.parent / "bin" / program
        write(script, f'#!/bin/bash\nexec {shlex.join(map(str, self.command))} "$@"\n')
        script.chmod(0o755)
        variables = {x: y for x, y in self.env.items() if x != "GEMINI_CLI_TRUST_WORKSPACE"}
        return variables | {"PATH": f"{script.parent}:{self.env['PATH']}"}

    def call_of(self, tool, arguments):
        return Call(tool, arguments)

    def shell(self, command):
        return Call(self.shell_tool, {"command": command, "description": "A step"})

    def compact(self, project):
        """A window that seems full makes the host compact before its next request."""
        self.model.script = [Say("Full.", tokens=900_000)]
        self.ask(project, "Go on.", again=True)

    def binary(self, pattern):
        # The last by name is the baseline build, where there is one, which runs on any processor.
        return max(x for x in self.modules.glob(pattern) if "musl/bin/opencode" not in str(x))


class ClaudeCode(Program):
    name, shell_tool = "claude-code", "Bash"

    def prepare(self):
        self.command = [self.binary("@anthropic-ai/claude-code-*/claude")]
        off = ("AUTOUPDATER", "TELEMETRY", "ERROR_REPORTING")
        self.env |= {f"DISABLE_{name}": "1" for name in off} | {
            "ANTHROPIC_BASE_URL": self.model.url,
            "ANTHROPIC_API_KEY": "made-up",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        }

    def ask(self, project, prompt, *, again=False, **variables):
        allowed = "--allowedTools=mcp__awareness,Write,Edit,Bash"
        return self.run(project, "-p", *["--continue"] * again, prompt, allowed, **variables)

    def call_of(self, tool, arguments):
        # It names a server's tools in the prompt, and lists them only when they are searched for.
        return Call(f"mcp__awareness__{tool}", arguments)

    def edit(self, path):
        return Call("Write", {"file_path": str(path), "content": "x"})

    def read(self, path):
        return Call("Read", {"file_path": str(path)})

    def replace(self, path):
        return Call("Edit", {"file_path": str(path), "old_string": "old", "new_string": "new"})

    def delegate(self, *steps):
        task = {"description": "Help", "prompt": "Help.", "run_in_background": False}
        return [Call("Agent", task), *steps, Say("Helped.")]

    def compact(self, project):
        self.ask(project, "/compact", again=True)


class Codex(Program):
    name = "codex"

    def prepare(self):
        self.command = [self.binary("@openai/codex-*/vendor/*/bin/codex")]
        write(
            self.home / ".codex/config.toml",
            f"""model = "scripted"
model_provider = "scripted"
model_auto_compact_token_limit = 240000
check_for_update_on_startup = false
web_search = "disabled"
approval_policy = "never"
analytics.enabled = false
feedback.enabled = false
features = {{ apps = false, plugins = false, remote_plugin = false }}

[model_providers.scripted]
name = "Scripted"
base_url = "{self.model.url}/v1"
wire_api = "responses"
""",
        )

    def ask(self, project, prompt, *, again=False, **variables):
        resume = ["resume", "--last"] * again
        trusted = "--dangerously-bypass-hook-trust"
        rights = "--config=sandbox_mode=danger-full-access"
        return self.run(project, "exec", *resume, trusted, rights, prompt, **variables)

    def edit(self, path):
        return self.patch(f"*** Add File: {path}\n+x")

    def read(self, path):
        return self.shell(f"nl -ba {path} | sed -n '1,80p'")

    def replace(self, path):
        return self.patch(f"*** Update File: {path}\n@@\n-old\n+new")

    def delegate(self, *steps):
        """Its sub-agents' edits are not recorded, so it takes the steps itself."""
        return steps

    def patch(self, changes):
        return self.shell(f"apply_patch <<'END'\n*** Begin Patch\n{changes}\n*** End Patch\nEND")

    def shell(self, command):
        return Call("exec_command", {"cmd": command})


class Gemini(Program):
    name, shell_tool = "gemini", "run_shell_command"
    summary = "<state_snapshot>{}</state_snapshot>"

    def prepare(self):
        self.command = [need("node"), self.modules / "@google/gemini-cli/bundle/gemini.js"]
        self.env |= {
            "GOOGLE_GEMINI_BASE_URL": self.model.url,
            "GEMINI_API_KEY": "made-up",
            "GEMINI_CLI_TRUST_WORKSPACE": "true",
            "GEMINI_CLI_NO_RELAUNCH": "true",
        }
        settings = {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "model": {"name": "gemini-2.5-flash"},
            "telemetry": {"enabled": False},
            "privacy": {"usageStatisticsEnabled": False},
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
        }
        write(self.home / ".gemini/settings.json", settings)

    def ask(self, project, prompt, *, again=False, **variables):
        # It stands in for the approval that a person gives to a tool.
        resume = ["--resume", "latest"] * again
        return self.run(project, "--approval-mode=yolo", *resume, "-p", prompt, **variables)

    def edit(self, path):
        return Call("write_file", {"file_path": str(path), "content": "x"})

    def read(self, path):
        return Call("read_file", {"file_path": str(path)})

    def replace(self, path):
        change = {"old_string": "old", "new_string": "new", "instruction": "Renew it."}
        return Call("replace", {"file_path": str(path), **change})

    def delegate(self, *steps):
        end = Call("complete_task", {"result": {"response": "Helped."}})
        return [Call("invoke_agent", {"agent_name": "generalist", "prompt": "Help."}), *steps, end]

    def compact(self, project):
        # It counts anew in each run, and keeps a summary only if that is shorter.
        self.ask(project, "Read this. " + "Lorem ipsum. " * 3000, again=True)
        self.model.script = [Call("list_directory", {"dir_path": "."}, tokens=900_000)]
        self.ask(project, "Go on.", again=True)


class OpenCode1(Program):
    name, shell_tool, agent_tool = "opencode", "bash", "task"
    summary = "## Objective\n{}"
    pattern, options = "opencode-*/bin/opencode", ()

    def prepare(self):
        self.command = [self.binary(self.pattern)]
        off = ("AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD", "SHARE")
        self.env |= {f"OPENCODE_DISABLE_{name}": "1" for name in off}
        price = {"input": 3, "output": 15}
        provider = {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": f"{self.model.url}/v1", "apiKey": "made-up"},
            "models": {"scripted": {"limit": {"context": 200_000, "output": 4000}, "cost": price}},
        }
        config = self.home / ".config/opencode"
        settings = {"model": "local/scripted", "provider": {"local": provider}}
        write(config / "opencode.json", settings)
        # It would otherwise fetch its plugin package.
        (config / "node_modules/@opencode-ai/plugin").mkdir(parents=True, exist_ok=True)
        wanted = {"dependencies": {"@opencode-ai/plugin": "*"}}
        write(config / "package.json", wanted)
        write(config / "package-lock.json", {"packages": {"": wanted}})

    def ask(self, project, prompt, *, again=False, **variables):
        return self.run(project, "run", *self.options, *["--continue"] * again, prompt, **variables)

    def edit(self, path):
        return Call("write", {"filePath": str(path), "path": str(path), "content": "x"})

    def read(self, path):
        return Call("read", {"filePath": str(path), "path": str(path)})

    def replace(self, path):
        change = {"oldString": "old", "newString": "new"}
        return Call("edit", {"filePath": str(path), "path": str(path), **change})

    def delegate(self, *steps):
        task = {"description": "Help", "prompt": "Help."}
        task |= {"subagent_type": "general", "agent": "general"}
        return [Call(self.agent_tool, task), *steps, Say("Helped.")]


class OpenCode2(OpenCode1):
    pattern, options = "@opencode/cli-*/bin/opencode", ("--standalone",)
    shell_tool, agent_tool = "shell", "subagent"

    def call_of(self, tool, arguments):
        code = f"return await tools.awareness.{tool}({json.dumps(arguments)})"
        return Call("execute", {"code": code})

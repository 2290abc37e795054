"""Run helm on the chart. It has an empty home and no kubeconfig, so it can reach no cluster."""

import fcntl
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path

import yaml

from awareness.runtime import binaries
from awareness.runtime.folders import cache_dir

CHART = Path(__file__).parents[2] / "deploy/helm"
VERSION = "4.2.0"


@cache
def _program():
    prefix = cache_dir() / f"helm-{VERSION}"
    prefix.mkdir(parents=True, exist_ok=True)
    # Locked, since test processes run side by side.
    with (prefix / "install.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (prefix / ".ready").exists():
            install = [sys.executable, "-m", binaries.__name__, prefix]
            subprocess.run([*install, f"kubernetes-helm={VERSION}"], check=True)
    return prefix / "bin/helm"


def helm(*arguments, values):
    with tempfile.TemporaryDirectory() as home:
        return subprocess.run(
            [_program(), *arguments, CHART, "--values", "-"],
            env={"HOME": home, "KUBECONFIG": f"{home}/none"},
            input=yaml.safe_dump(values),
            capture_output=True,
            text=True,
        )


def render(release="awareness", **values):
    """Each object, by its kind and its role."""
    done = helm("template", release, values=values)
    assert done.returncode == 0, done.stderr
    return {
        (each["kind"], each["metadata"]["labels"]["app.kubernetes.io/component"]): each
        for each in yaml.safe_load_all(done.stdout)
    }


def templates(objects):
    """Each role's pod."""
    workloads = {role: x for (kind, role), x in objects.items() if kind in ("Deployment", "Job")}
    return {role: each["spec"]["template"] for role, each in workloads.items()}


def variables(container, secrets):
    """A container's environment, by the kubelet's rules."""
    found = {}
    for source in container.get("envFrom", []):
        found |= secrets[source["secretRef"]["name"]]
    for each in container["env"]:
        if "value" in each:
            found[each["name"]] = each["value"].replace("$$", "$")
        else:
            reference = each["valueFrom"]["secretKeyRef"]
            found[each["name"]] = secrets[reference["name"]][reference["key"]]
    return found

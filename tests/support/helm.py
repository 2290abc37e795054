"""Run helm on the chart. It has an empty home and no kubeconfig, so it can reach no cluster."""

import subprocess
import tempfile
from pathlib import Path

import yaml

from tests.support.programs import from_conda_forge

CHART = Path(__file__).parents[2] / "deploy/helm"
VERSION = "4.2.0"


def helm(*arguments, values):
    program = from_conda_forge(f"kubernetes-helm={VERSION}") / "helm"
    with tempfile.TemporaryDirectory() as home:
        return subprocess.run(
            [program, *arguments, CHART, "--values", "-"],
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

"""What the Helm chart renders. tests/faults/test_pods.py runs it."""

import json
import re

import kubernetes_validate
import pytest
import yaml

from tests.support.helm import CHART, helm, render, templates, variables

SECRET = {f"AWARENESS_{name}": name for name in ("DATABASE_URL", "REDIS_URL", "SECRET_KEY")}
EVERYTHING = {
    "publicUrl": "https://Memory.example.com:8443/",
    "image": {"repository": "registry.example.com:5000/awareness", "tag": "1"},
    "imagePullSecrets": [{"name": "registry"}],
    "secretSettings": {"AWARENESS_DATABASE_URL": {"name": "postgres-app", "key": "uri"}},
    "modelCache": {"existingClaim": "models"},
    "web": {"host": "::", "replicas": 3, "autoscaling": {"enabled": False}},
    "worker": {"autoscaling": {"enabled": True}, "disruptionBudget": {"maxUnavailable": "50%"}},
    "service": {"type": "LoadBalancer", "annotations": {"a": "1"}},
    "ingress": {
        "enabled": True,
        "className": "traefik",
        "annotations": {"a": "true"},
        "tlsSecretName": "certificate",
    },
    "podSecurityContext": {"runAsUser": None},
    "serviceAccountName": "awareness",
    "podAnnotations": {"a": "1"},
    "podLabels": {"team": "tools", "app.kubernetes.io/component": "other"},
    "nodeSelector": {"pool": "1"},
    "tolerations": [{"operator": "Exists"}],
    "affinity": {"podAntiAffinity": {}},
    "extraVolumes": [{"name": "ca", "configMap": {"name": "ca"}}],
    "extraVolumeMounts": [{"name": "ca", "mountPath": "/ca"}],
}


@pytest.fixture(scope="module")
def default():
    return render()


@pytest.fixture(scope="module")
def full():
    return render("1." + "a" * 51, **EVERYTHING)


def environment(objects, role, **secrets):
    (container,) = templates(objects)[role]["spec"]["containers"]
    return variables(container, {"awareness": SECRET} | secrets)


@pytest.mark.parametrize("values", [{}, EVERYTHING])
def test_it_passes_lint(values):
    done = helm("lint", "--strict", values=values)
    assert done.returncode == 0, done.stdout


def test_the_values_of_the_manual_render():
    page = (CHART.parents[1] / "docs/how-to/kubernetes.md").read_text()
    examples = [yaml.safe_load(x) for x in re.findall(r"```yaml\n(.*?)```", page, re.DOTALL)]
    assert examples
    for values in examples:
        render(**examples[0] | values)


@pytest.mark.parametrize("version", ["1.25", "1.37"])
def test_each_object_fits_the_schema_of_kubernetes(default, full, version):
    for each in (*default.values(), *full.values()):
        kubernetes_validate.validate(each, version, strict=True)
        assert len(each["metadata"]["name"]) <= 63


def test_a_service_has_a_name_that_dns_allows(default, full):
    assert default["Service", "web"]["metadata"]["name"] == "awareness"
    assert re.fullmatch(r"[a-z][a-z0-9-]*[a-z0-9]", full["Service", "web"]["metadata"]["name"])


def test_each_selector_picks_the_pods_of_its_own_role(full):
    labels = {role: x["metadata"]["labels"] for role, x in templates(full).items()}
    for (kind, role), each in full.items():
        if kind in ("Deployment", "PodDisruptionBudget", "Service"):
            wanted = each["spec"]["selector"].get("matchLabels", each["spec"]["selector"])
            assert [x for x in labels if wanted.items() <= labels[x].items()] == [role]


def test_pods_are_unprivileged_and_get_nothing_from_the_cluster(default):
    assert templates(default).keys() == {"web", "worker", "beat", "migrate"}
    image_user = re.search(r"^USER (\d+)", (CHART.parent / "Dockerfile").read_text(), re.MULTILINE)
    for pod in (each["spec"] for each in templates(default).values()):
        rights = pod["securityContext"] | pod["containers"][0]["securityContext"]
        assert (rights["runAsNonRoot"], rights["runAsUser"]) == (True, int(image_user[1]))
        assert rights["readOnlyRootFilesystem"] and not rights["allowPrivilegeEscalation"]
        assert not pod["enableServiceLinks"] and not pod["automountServiceAccountToken"]


def test_there_is_one_clock_even_during_an_upgrade(full):
    spec = full["Deployment", "beat"]["spec"]
    assert (spec["replicas"], spec["strategy"]["type"]) == (1, "Recreate")


def test_an_upgrade_leaves_the_count_of_pods_to_their_autoscaler(default, full):
    for objects, scaled, fixed in ((default, "web", "worker"), (full, "worker", "web")):
        target = objects["HorizontalPodAutoscaler", scaled]["spec"]["scaleTargetRef"]
        assert target["name"] == objects["Deployment", scaled]["metadata"]["name"]
        assert "replicas" not in objects["Deployment", scaled]["spec"]
        assert "replicas" in objects["Deployment", fixed]["spec"]
        assert ("HorizontalPodAutoscaler", fixed) not in objects


def test_the_migration_goes_first_and_needs_nothing_that_the_chart_makes(default):
    hooks = default["Job", "migrate"]["metadata"]["annotations"]["helm.sh/hook"]
    assert {"pre-install", "pre-upgrade"} <= set(hooks.split(","))
    assert not {"ConfigMap", "Secret", "ServiceAccount"} & {kind for kind, _ in default}
    assert environment(default, "migrate") == environment(default, "web")


def test_the_ingress_follows_the_public_url_and_counts_as_a_proxy(default, full):
    spec = full["Ingress", "web"]["spec"]
    assert [spec["rules"][0]["host"]] == spec["tls"][0]["hosts"] == ["memory.example.com"]
    (path,) = spec["rules"][0]["http"]["paths"]
    assert path["backend"]["service"]["name"] == full["Service", "web"]["metadata"]["name"]
    env = environment(full, "web", **{"postgres-app": {"uri": "the operator's"}})
    assert env["AWARENESS_TRUSTED_PROXIES"] == "1"
    assert env["AWARENESS_DATABASE_URL"] == "the operator's"
    assert "AWARENESS_TRUSTED_PROXIES" not in environment(default, "web")


def test_any_setting_reaches_every_process_as_it_was_meant():
    given = {
        "AWARENESS_RATE_LIMIT": (10_000_000, "10000000"),
        "AWARENESS_TRUSTED_PROXIES": (0, "0"),
        "AWARENESS_OPEN_SIGNUP": (False, "false"),
        "AWARENESS_WEBHOOK_ALLOW": (["10.0.0.0/8", "fd00::/8"], "10.0.0.0/8,fd00::/8"),
        "AWARENESS_EMBEDDING_EXTRA_BODY": ({"truncate": True}, '{"truncate":true}'),
        "AWARENESS_EMBEDDING_QUERY_PREFIX": ('a "b"\n$$ $(HOME): ', 'a "b"\n$$ $(HOME): '),
        "AWARENESS_LOG_LEVEL": (None, None),
        "https_proxy": ("", ""),
    }
    settings = {name: value for name, (value, _) in given.items()}
    objects = render(**EVERYTHING | {"settings": settings, "secretSettings": {}})
    secret = SECRET | {"AWARENESS_ENCRYPTION_KEYS": "new,old"}
    for role in templates(objects):
        env = environment(objects, role, awareness=secret)
        assert {name: env.get(name) for name in given} == {n: x for n, (_, x) in given.items()}
        assert secret.items() <= env.items()


@pytest.mark.parametrize(
    ("values", "named"),
    [
        ({"publicUrl": "memory.example.com"}, "publicUrl"),
        ({"publicUrl": "https://example.com/memory"}, "publicUrl"),
        ({"pubilcUrl": "https://example.com"}, "pubilcUrl"),
        ({"image": {"repository": "awareness:1"}}, "repository"),
        ({"beat": {"replicas": 2}}, "replicas"),
        ({"worker": {"replicas": -1}}, "replicas"),
        ({"web": {"resources": {"limits": {"memory": "2GB"}}}}, "memory"),
        ({"web": {"autoscaling": {"minReplicas": 9}}}, "maxReplicas"),
        ({"web": {"resources": {"requests": None}}}, "requests.cpu"),
        ({"service": {"port": 70_000}}, "port"),
        ({"ingress": {"enabled": True}}, "publicUrl"),
        (EVERYTHING | {"publicUrl": "http://example.com"}, "https://"),
        ({"existingSecret": ""}, "existingSecret"),
        ({"secretSettings": {"AWARENESS_SECRET_KEY": 5}}, "AWARENESS_SECRET_KEY"),
        ({"settings": {"AWARENESS LOG": "info"}}, "AWARENESS LOG"),
        ({"settings": {"AWARENESS_PUBLIC_URL": "https://example.com"}}, "publicUrl"),
        *(
            ({"settings": {f"AWARENESS_{name}": "hunter2"}}, "is a secret")
            for name in ("DATABASE_URL", "SECRET_KEY", "ENCRYPTION_KEYS", "OIDC_CLIENT_SECRET")
        ),
    ],
    ids=lambda each: json.dumps(each)[:60],
)
def test_a_wrong_value_is_named(values, named):
    done = helm("template", values=values)
    assert (done.returncode, named in done.stderr, "hunter2" in done.stderr) == (1, True, False)

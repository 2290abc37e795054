"""A missing or wrong setting stops the start, in one line that names it."""

import subprocess
import sys

import pytest
from django.core.exceptions import ImproperlyConfigured

from awareness.runtime.embedded import embeds
from tests.support.server import Server, free_port
from tests.support.variables import settings_from

_MODEL = (
    "from django.conf import settings as s; "
    "print(s.EMBEDDING_MODEL, s.EMBEDDING_POOLING, *s.EMBEDDING_PRESET_FILES)"
)
DEPLOYMENT = {
    "DATABASE_URL": f"postgres://app:hunter2@127.0.0.1:{free_port()}/app",
    "REDIS_URL": f"redis://127.0.0.1:{free_port()}",
    "SECRET_KEY": "0123456789abcdef" * 4,
    "PUBLIC_URL": "https://memory.example.com",
}


@pytest.mark.parametrize(
    ("role", "changed", "named"),
    [
        ("web", {"SECRET_KEY": ""}, "SECRET_KEY"),
        ("worker", {"DATABASE_URL": ""}, "DATABASE_URL"),
        ("beat", {"SECRET_KEY": "hunter2"}, "SECRET_KEY is too short"),
        ("web", {"DEBUG": "true"}, "DEBUG"),
        ("web", {"BILLING": "ture"}, "BILLING must be true or false"),
        ("web", {"RATE_LIMIT": "-1"}, "RATE_LIMIT must be a whole number"),
        ("web", {"LOG_LEVEL": "loud"}, "LOG_LEVEL must be one of"),
        ("web", {"PUBLIC_URL": "memory.example.com"}, "PUBLIC_URL must look like"),
        ("web", {"DATABASE_URL": "mysql://app:hunter2@127.0.0.1/app"}, "DATABASE_URL"),
        ("web", {"DATABASE_URL": "postgres://app:hunter2/x@127.0.0.1/app"}, "DATABASE_URL"),
        ("web", {"REDIS_URL": "redis://:hunter2/x@127.0.0.1"}, "REDIS_URL"),
        ("web", {"GITHUB_CLIENT_ID": "1"}, "GITHUB_CLIENT_SECRET is needed"),
    ],
)
@pytest.mark.slow
def test_a_wrong_setting_is_named(tmp_path, role, changed, named):
    variables = {f"AWARENESS_{name}": value for name, value in (DEPLOYMENT | changed).items()}
    done = Server(tmp_path, **variables).run(role, check=False)
    (line,) = done.stderr.splitlines()
    assert (done.returncode, f"AWARENESS_{named}" in line, "hunter2" in line) == (1, True, False)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("EMAIL_FROM", "Awareness"),
        ("EMAIL_FROM", "Acme, Inc. <memory@example.com>"),
        ("EMBEDDING_BATCH_SIZE", "0"),
        *(
            ("EMBEDDING_EXTRA_BODY", body)
            for body in ("{dimensions: 512}", "[1]", '{"a": NaN}', '{"model": "other"}')
        ),
    ],
)
def test_a_wrong_setting_for_another_service_is_named(name, value):
    with pytest.raises(ImproperlyConfigured, match=f"AWARENESS_{name} "):
        settings_from(**{name: value})


def test_an_endpoints_settings_are_read_as_they_are_typed():
    read = settings_from(EMBEDDING_BATCH_SIZE=" 10 ", EMBEDDING_EXTRA_BODY=' {"truncate": true}\n')
    assert (read["EMBEDDING_BATCH_SIZE"], read["EMBEDDING_EXTRA_BODY"]) == (10, {"truncate": True})


def test_one_word_picks_a_multilingual_model_with_its_pooling(tmp_path):
    variables = {
        "HOME": str(tmp_path),
        "AWARENESS_DATA_DIR": str(tmp_path),
        "DJANGO_SETTINGS_MODULE": "awareness.settings",
        "AWARENESS_EMBEDDING_MODEL": "multilingual",
    }
    printed = subprocess.check_output([sys.executable, "-c", _MODEL], env=variables, text=True)
    model, pooling, file = printed.split()
    assert ("multilingual-r2" in model, pooling, file.endswith(".onnx")) == (True, "cls", True)


def test_a_url_of_spaces_leaves_the_database_embedded(monkeypatch):
    monkeypatch.setenv("AWARENESS_DATABASE_URL", " ")
    assert embeds("DATABASE")

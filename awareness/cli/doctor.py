"""`awareness doctor`: say what is wrong, and what to do. It starts and changes nothing."""

import logging
import os
import re
import shutil
import sys
from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import partial
from typing import Literal
from urllib.parse import unquote, urlsplit

import httpx
from django.conf import settings
from django.core import checks

from awareness.cli import database, schema
from awareness.cli.output import print_json, say
from awareness.core import encryption, reencryption
from awareness.core.redis import RedisDown, redis_client
from awareness.core.text import one_line
from awareness.runtime import databases
from awareness.runtime.embedded import embeds
from awareness.runtime.errors import CommandError
from awareness.runtime.folders import DataFolder
from awareness.runtime.listening import is_loopback

LONG_BACKLOG = 1000
LOW_DISK_BYTES = 2 * 10**9
FULL_DISK_BYTES = 200 * 10**6
# With these, a commit does not wait for a replica.
_UNCONFIRMED = ("off", "local")
_START = "Start the service with `awareness up`."

Verdict = Literal["ok", "warn", "fail", "skip"]


@dataclass(frozen=True)
class Finding:
    verdict: Verdict
    detail: str
    advice: str = ""


def examine(*, as_json: bool) -> None:
    # Each failure is reported once, here.
    logging.disable(logging.WARNING)
    findings: dict[str, Finding] = {}
    for name, (check, needs) in _CHECKS.items():
        if missing := [each for each in needs if findings[each].verdict in ("fail", "skip")]:
            findings[name] = Finding("skip", f"It needs {missing[0]}.")
        else:
            findings[name] = _run(check)
    if findings["postgres"].verdict != "skip":
        database.close_database()
    healthy = all(finding.verdict != "fail" for finding in findings.values())
    if as_json:
        print_json({"ok": healthy, "checks": {name: asdict(x) for name, x in findings.items()}})
    else:
        for name, finding in findings.items():
            say(f"{finding.verdict:<6}{name:<12}{finding.detail}", bold=finding.verdict == "fail")
            if finding.advice:
                say(f"{'':<18}{finding.advice}")
    sys.exit(0 if healthy else 1)


def _run(check: Callable[[], Finding]) -> Finding:
    try:
        return check()
    except CommandError as error:
        detail, _, advice = str(error).partition(". ")
        return Finding("fail", f"{detail}." if advice else detail, advice)
    except Exception as error:
        return Finding("fail", f"{type(error).__name__}: {_quoted(error)}")


def _quoted(error: BaseException) -> str:
    """A library's message, less every piece of a secret: a bad URL is cut in odd places."""
    text = one_line(error)
    for name, value in os.environ.items():
        if name.startswith("AWARENESS_"):
            in_url = re.findall(r"://[^:]*:(.*)@", value) + re.findall(r"password=([^&]*)", value)
            for secret in [value] if re.search("KEY|SECRET|TOKEN", name) else in_url:
                for piece in re.findall(r"\w+", f"{secret} {unquote(secret)}"):
                    text = re.sub(rf"\b{piece}\b", "***", text, flags=re.IGNORECASE)
    return text[:300]


def _settings() -> Finding:
    try:
        database.load_settings(make_secret=False)
    except CommandError as error:
        return Finding(
            "fail", str(error), "Correct it; docs/reference/configuration.md lists them all."
        )
    return Finding("ok", f"They load, with the data folder {settings.DATA.path}")


def _deployment() -> Finding:
    if not settings.PUBLIC_URL.startswith("https://"):
        return Finding("skip", "The public URL is not https.")
    found = checks.run_checks(tags=[checks.Tags.security], include_deployment_checks=True)
    if not (found := [each for each in found if not each.is_silenced()]):
        return Finding("ok", "Django's deployment checks pass.")
    return Finding(
        "fail" if any(each.is_serious() for each in found) else "warn",
        " ".join(sorted(f"{each.id}: {each.msg.partition('. ')[0]}." for each in found)),
        "`python manage.py check --deploy` explains each.",
    )


def _postgres() -> Finding:
    try:
        connection = database.connect_directly()
    except CommandError as error:
        if embeds("DATABASE"):
            return Finding("fail", "The embedded Postgres does not answer.", _START)
        return Finding("fail", _quoted(error), "Start it, or correct AWARENESS_DATABASE_URL.")
    with connection:
        return Finding("ok", f"Version {databases.require_postgres(connection)}")


def _pgvector() -> Finding:
    with database.connect_directly() as connection:
        return Finding("ok", f"Version {databases.require_pgvector(connection)}")


def _setting(name: str) -> str:
    with database.connect_directly() as connection:
        return str(databases.value(connection, f"SHOW {name}"))


def _jit() -> Finding:
    if _setting("jit") == "off":
        return Finding("ok", "It is off.")
    return Finding("warn", "It is on, which slows recall.", "Set jit = off in Postgres.")


def _durability() -> Finding:
    if off := [name for name in ("fsync", "synchronous_commit") if _setting(name) == "off"]:
        return Finding(
            "fail",
            f"With {' and '.join(off)} off, a crash can lose writes that were confirmed.",
            f"Set {' and '.join(f'{name} = on' for name in off)} in Postgres.",
        )
    return Finding("ok", "fsync and synchronous_commit are on.")


def _replication() -> Finding:
    with database.connect_directly() as connection:
        replicas = databases.value(connection, "SELECT count(*) FROM pg_stat_replication")
    if _setting("synchronous_standby_names") and _setting("synchronous_commit") not in _UNCONFIRMED:
        if replicas:
            return Finding("ok", "A replica confirms each write.")
        advice = "Start a replica, or empty synchronous_standby_names in Postgres."
        return Finding("fail", "Writes wait for a replica, and none is connected.", advice)
    if replicas:
        advice = "Set synchronous_standby_names, and synchronous_commit = on, in Postgres."
        return Finding("warn", "It is asynchronous, so a failover can lose writes.", advice)
    return Finding("ok", "Postgres streams to no replica.")


def _schema() -> Finding:
    schema.require_current()
    return Finding("ok", "It is current.")


def _encryption() -> Finding:
    counts = reencryption.survey()
    if missing := reencryption.describe_unreadable(counts):
        return Finding("fail", missing, encryption.ADVICE)
    if older := sum(each.older for each in counts.values()):
        detail = f"Stored secrets that are under an older key: {older:,}."
        return Finding("warn", detail, "Run `awareness reencrypt` before you drop that key.")
    if plain := sum(each.plain for each in counts.values()):
        detail = f"Stored secrets that are not encrypted yet: {plain:,}."
        return Finding("warn", detail, "A running worker encrypts them within a minute.")
    return Finding("ok", "Every stored secret is under the newest key.")


def _redis() -> Finding:
    advice = _START if embeds("REDIS") else "Start it, or correct AWARENESS_REDIS_URL."
    try:
        with redis_client() as redis:
            # Hosted servers often forbid CONFIG GET.
            policy = redis.info("memory").get("maxmemory_policy", "unknown")
    except (RedisDown, ValueError) as error:
        return Finding("fail", f"Cannot reach Redis: {_quoted(error.__cause__ or error)}", advice)
    if policy != "noeviction":
        detail = f"Its eviction policy is {policy}, so it may drop queued work."
        return Finding("warn", detail, "Set maxmemory-policy to noeviction.")
    return Finding("ok", "It answers, and evicts nothing.")


def _workers() -> Finding:
    # Not check_health(), which starts to download a missing model.
    from memories.health import has_worker

    if has_worker():
        return Finding("ok", "A worker and beat are running.")
    return Finding("fail", "No worker has reported lately.", "Start a worker and beat.")


def _model() -> Finding:
    from memories.embedding import loader

    try:
        dimensions = loader.open_embedder().gauge.dimensions
    except Exception as error:
        return Finding(
            "fail",
            f"{settings.EMBEDDING_MODEL} does not load, so recall uses keywords: {_quoted(error)}",
            "Check AWARENESS_EMBEDDING_*. A running service downloads a missing model.",
        )
    return Finding("ok", f"{settings.EMBEDDING_MODEL} loads, with {dimensions} dimensions.")


def _backlog() -> Finding:
    from memories.embedding import queue, refusals

    waiting = queue.waiting().count()
    detail = f"Passages that wait for a vector: {waiting:,}."
    if refused := [f"{n:,} refused: {why}" for why, n in refusals.count_by_reason().items()]:
        advice = "The admin console lists them. `awareness reindex --refused` tries them again."
        return Finding("warn", " ".join([detail, *refused]), advice)
    if waiting > LONG_BACKLOG:
        return Finding("warn", detail, "If that does not fall, add a worker.")
    return Finding("ok", detail)


def _jobs() -> Finding:
    from awareness.core.models import FailedJob

    if failed := [f"{job.name} ({job.error})" for job in FailedJob.objects.order_by("name")]:
        advice = "See the worker's log, and retry them in the admin console."
        return Finding("warn", f"These have failed: {', '.join(failed)}.", advice)
    return Finding("ok", "None has failed.")


def _disk() -> Finding:
    path = DataFolder.from_environment().path
    free = shutil.disk_usage(next(filter(os.path.exists, (path, *path.parents)))).free
    detail = f"{free / 10**9:.1f} GB free for {path}"
    if free >= LOW_DISK_BYTES:
        return Finding("ok", detail)
    verdict: Verdict = "fail" if free < FULL_DISK_BYTES else "warn"
    return Finding(verdict, detail, "Free some space: Postgres stops when the disk is full.")


def _public_url() -> Finding:
    url = f"{settings.PUBLIC_URL}/readyz"
    failed = partial(
        Finding, "fail", advice="Check the service, its proxy and AWARENESS_PUBLIC_URL."
    )
    try:
        reply = httpx.get(url, timeout=10, trust_env=not is_loopback(urlsplit(url).hostname or ""))
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        return failed(f"Cannot reach {url}: {_quoted(error) or type(error).__name__}")
    try:
        parts = dict(reply.json())
        status = parts.pop("status")
    except (KeyError, TypeError, ValueError):
        return failed(f"{url} answers {reply.status_code}, and not as this service does.")
    if reply.is_success and status == "ok":
        return Finding("ok", f"{url} is ready.")
    down = ", ".join(name for name, is_up in parts.items() if not is_up)
    verdict: Verdict = "warn" if reply.is_success else "fail"
    return Finding(verdict, f"{url} is {status}, without: {down}.", "See the service's log.")


# Each with the checks that must not have failed.
_CHECKS: dict[str, tuple[Callable[[], Finding], list[str]]] = {
    "settings": (_settings, []),
    "deployment": (_deployment, ["settings"]),
    "postgres": (_postgres, ["settings"]),
    "pgvector": (_pgvector, ["postgres"]),
    "jit": (_jit, ["postgres"]),
    "durability": (_durability, ["postgres"]),
    "replication": (_replication, ["postgres"]),
    "schema": (_schema, ["postgres"]),
    "encryption": (_encryption, ["schema"]),
    "redis": (_redis, ["settings"]),
    "workers": (_workers, ["redis"]),
    "model": (_model, ["settings"]),
    "backlog": (_backlog, ["schema"]),
    "jobs": (_jobs, ["schema"]),
    "disk": (_disk, []),
    "public_url": (_public_url, ["settings"]),
}

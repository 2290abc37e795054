"""A release's second factors, on machines that share only their settings."""

import json

import pytest

from tests.compatibility import rows
from tests.compatibility.dashboard import Visitor
from tests.compatibility.facts import EVERY_TABLE, facts_of
from tests.support.databases import External, query, refusal
from tests.support.server import Server
from tests.support.totp import code_for

pytestmark = pytest.mark.slow

STAFF = facts_of(EVERY_TABLE)["staff"]
OLD, NEW = "0123456789abcdef" * 4, "fedcba9876543210" * 4


def is_plain(install):
    return STAFF["totp_secret"] in str(query(install.database, "SELECT * FROM mfa_authenticator"))


def test_a_migration_with_no_key_encrypts_nothing_and_finds_who_minted_what(services, tmp_path):
    install = External(tmp_path).with_pgvector()
    rows.load(EVERY_TABLE, install.database)
    install.run("migrate")
    assert is_plain(install)
    minted = (
        "SELECT count(*) FROM accounts_apikey WHERE minted_by_id IS NOT NULL GROUP BY minted_by_id"
    )
    assert query(install.database, minted) == [(4,), (4,)]


def test_they_move_from_a_data_folder_to_a_deployment_and_outlast_its_secret(services, tmp_path):
    laptop, backup = Server(tmp_path / "laptop"), tmp_path / "backup.zip"
    laptop.run("restore", EVERY_TABLE / "backup.zip")
    laptop.run("backup", backup)

    install = External(tmp_path / "deployment", AWARENESS_SECRET_KEY=OLD).with_pgvector()
    install.run("restore", backup)
    assert not is_plain(install)

    # Another machine, after a change of the secret key.
    install.env |= {"AWARENESS_DATA_DIR": str(tmp_path / "empty"), "AWARENESS_SECRET_KEY": NEW}
    finding = json.loads(install.run("doctor", "--json", check=False).stdout)["checks"][
        "encryption"
    ]
    assert (finding["verdict"], "second factors (2)" in finding["detail"]) == ("fail", True)
    assert "former AWARENESS_SECRET_KEY" in refusal(install, "reencrypt")
    install.run("reencrypt", AWARENESS_ENCRYPTION_KEYS=f"{NEW}, {OLD}")

    with install.another_web_process() as install.url, Visitor(install) as visitor:
        asking = visitor.sign_in(STAFF).url.path
        assert "Harbour" in visitor.submit(asking, code=code_for(STAFF["totp_secret"])).text


def test_a_deployment_upgrades_with_the_settings_that_it_had(services, tmp_path):
    install = External(tmp_path / "migrate", AWARENESS_SECRET_KEY=OLD).with_pgvector()
    rows.load(EVERY_TABLE, install.database)
    install.run("migrate")
    assert not is_plain(install)

    install.env["AWARENESS_DATA_DIR"] = str(tmp_path / "web")
    with install.another_web_process() as install.url:
        for code in (code_for(STAFF["totp_secret"]), STAFF["recovery_code"]):
            with Visitor(install) as visitor:
                asking = visitor.sign_in(STAFF).url.path
                assert "Harbour" in visitor.submit(asking, code=code).text

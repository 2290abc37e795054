import pytest
from django.core.exceptions import ImproperlyConfigured

from awareness.core import encryption
from awareness.runtime import environment
from awareness.runtime.folders import DataFolder

OLD, NEW = "0123456789abcdef" * 4, "fedcba9876543210" * 4


@pytest.fixture(autouse=True)
def folder(settings, tmp_path):
    settings.DATA, settings.EMBEDDED_DATABASE = DataFolder(tmp_path / "data"), False
    return settings.DATA


def test_the_first_key_encrypts_and_any_decrypts(settings):
    settings.ENCRYPTION_KEYS = [OLD]
    token, sealed = encryption.encrypt("naïve"), encryption.encrypt_bytes(b"\0" * 3000)
    assert token.startswith(encryption.TOKEN_PREFIX)
    assert len(sealed) < 3100
    settings.ENCRYPTION_KEYS = [NEW, OLD]
    assert (encryption.decrypt(token), encryption.decrypt_bytes(sealed)) == ("naïve", b"\0" * 3000)
    assert not encryption.is_current(token)
    assert encryption.is_current(encryption.encrypt("naïve"))
    settings.ENCRYPTION_KEYS = [NEW]
    with pytest.raises(encryption.MissingKey, match="AWARENESS_ENCRYPTION_KEYS"):
        encryption.decrypt(token)


def test_machines_that_share_only_the_secret_key_read_each_other(settings, folder, tmp_path):
    token = encryption.encrypt("shared")
    assert not folder.path.exists()
    settings.DATA = DataFolder(tmp_path / "elsewhere")
    assert encryption.decrypt(token) == "shared"


def test_a_former_secret_key_can_be_listed_as_it_is(settings):
    settings.SECRET_KEY = OLD + "\n"
    token = encryption.encrypt("kept")
    settings.SECRET_KEY, settings.ENCRYPTION_KEYS = NEW, [OLD]
    assert encryption.decrypt(token) == "kept"


@pytest.mark.parametrize("embedded", [True, False])
def test_a_data_folder_outlasts_a_change_of_the_secret_key(settings, folder, embedded):
    settings.EMBEDDED_DATABASE = embedded
    settings.SECRET_KEY = OLD if embedded else folder.secret_key()
    token = encryption.encrypt("kept")
    settings.SECRET_KEY = NEW
    assert encryption.decrypt(token) == "kept"


@pytest.mark.parametrize("typed", [f"{NEW},old", f" {NEW} , ,old,\n", f"{NEW}\nold", f",{NEW} old"])
def test_keys_are_read_as_people_type_them(monkeypatch, typed):
    monkeypatch.setenv("AWARENESS_ENCRYPTION_KEYS", typed)
    assert environment.keys("ENCRYPTION_KEYS") == [NEW, "old"]


@pytest.mark.parametrize("typed", ["hunter2", "a" * 64, f'["{NEW}"]', f"{NEW};{OLD}"])
def test_a_wrong_list_is_named_and_not_quoted(monkeypatch, typed):
    monkeypatch.setenv("AWARENESS_ENCRYPTION_KEYS", typed)
    with pytest.raises(ImproperlyConfigured, match="AWARENESS_ENCRYPTION_KEYS must") as raised:
        environment.keys("ENCRYPTION_KEYS")
    assert typed not in str(raised.value)

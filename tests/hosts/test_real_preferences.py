"""A personal preference reaches each real host's model, and never a task's."""

from pathlib import Path

import pytest

from tests.hosts.model import Model
from tests.hosts.test_real_hosts import PROGRAMS
from tests.hosts.user import User
from tests.support.programs import npm_installed

pytestmark = pytest.mark.slow

PREFERENCE = "Address me as Captain Quill in every answer"


@pytest.mark.parametrize("program", PROGRAMS)
def test_a_preference_from_one_project_is_told_once_in_another(server, tmp_path, program):
    user = User(tmp_path, server.new_account())
    with Model() as model:
        host = program(npm_installed(Path(__file__).parent), user.home, model)
        user.run(user.project("blog").folder, "record", "--personal", PREFERENCE)
        shop = user.project("shop", host.name)
        host.ask(shop.folder, "Rename the sidebar.")
        assert model.sent().count(PREFERENCE) == 1
        assert shop.said() == ["Rename the sidebar.", "Understood."]

        host.ask(shop.folder, "Rename the footer.", AWARENESS_TASK_ID="1")
        assert ("Where we left off" in model.sent(), PREFERENCE in model.sent()) == (True, False)

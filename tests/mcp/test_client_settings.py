import html
import json
import re

import pytest

from awareness.protocol.client_settings import local_snippets, snippets
from tests.support.api import send

ORIGIN = "http://127.0.0.1:8000"


@pytest.mark.parametrize(
    "printed",
    [
        snippets(ORIGIN, key="aw_key", memory_id="m", token="awt_token"),
        snippets(ORIGIN, key="aw_key", memory_id="m", token=None),
        local_snippets(ORIGIN),
    ],
)
def test_the_settings_lead_with_install_and_name_no_plugin_to_fetch(printed):
    assert printed[0].text == "awareness install"
    assert "opencode-plugin" not in str(printed)
    (opencode,) = [json.loads(each.text) for each in printed if each.client == "OpenCode"]
    assert list(opencode) == ["mcp"]


def test_the_keyless_settings_warn_of_the_plugin_that_does_not_load():
    keyless = snippets(ORIGIN, key="aw_key", memory_id="m", token="awt_token")[-1]
    assert "OpenCode one no longer loads: use `awareness install`" in keyless.instruction


def test_the_connect_page_leads_with_install_and_its_opencode_entry_works(agent, settings):
    page = agent.browser().post(f"/memories/{agent.memory_id}/connect").text
    install, opencode, *_ = map(html.unescape, re.findall(r"(?s)<pre>(.*?)</pre>", page))
    connect = f"awareness connect {settings.PUBLIC_URL} --memory {agent.memory_id}"
    assert install == f"{connect} && awareness install"
    (entry,) = json.loads(opencode)["mcp"].values()
    path = entry["url"].removeprefix(settings.PUBLIC_URL)
    listed = send("POST", path, {"id": 1, "method": "tools/list"}, **entry["headers"]).json()
    assert len(listed["result"]["tools"]) == 6

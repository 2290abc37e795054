"""The preview of what a new conversation would be told."""

import html
import json
import re

from memories.models import Injection
from tests.support.api import embed_everything
from tests.support.history_pages import (
    CENTS,
    OWN_CARDS,
    QUESTION,
    chat,
    get,
)


def previewed(agent, query):
    return [
        *map(html.unescape, re.findall(r"(?s)<pre>(.*?)</pre>", get(agent, f"preview?{query}")))
    ]


def test_the_preview_is_what_hooks_are_told_and_leaves_no_record(agent, event):
    me = agent.narrowed(personal=True)
    me.ok("POST", OWN_CARDS, {"summary": "I like tabs."})
    agent.card("Use <b>tabs</b>.", pinned=True)
    agent.card("Alice pays late.", user_id="alice")
    embed_everything()
    both, for_alice = previewed(agent, f"query={QUESTION}"), previewed(agent, "user_id=alice")
    assert Injection.across_tenants.count() == 0
    talk = chat(me)
    assert both == [talk.ask(opening="start")["text"], talk.ask(prompt=QUESTION)["text"]]
    assert ("I like tabs." in both[0], CENTS in both[1]) == (True, True)
    bound = agent.narrowed(only_memory_id=agent.memory_id, only_user_id="alice")
    assert for_alice == [chat(bound, "t").ask(opening="start")["text"]]


def test_the_preview_is_also_what_an_agent_gets_that_asks(agent):
    agent.card("Use <b>tabs</b>.", pinned=True)
    rendered = agent.context("render=true&query=tabs")["rendered_context"]
    assert previewed(agent, "form=context&query=tabs") == [rendered]
    shown, given = json.loads(*previewed(agent, "form=json")), agent.tool("awareness_init")
    assert {name for name in given if given[name] != shown[name]} == {"generated_at", "session_id"}

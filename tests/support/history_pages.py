"""Read and post to the pages about what happened, through Django's client."""

import html
import re
from functools import partial
from uuid import uuid4

from tests.support.api import CARDS, embed_everything
from tests.support.chats import Chat

CENTS = "We decided to store invoice totals as integer cents in Postgres."
DECIMALS = "We store invoice totals as decimals in Postgres."
QUESTION = "How do we store invoice totals?"
OWN_CARDS = f"/api/v1/memories/personal/{CARDS}"


def chat(agent, session="s", **options):
    return Chat(partial(agent.ok, "POST"), session, **options)


def get(agent, path, zone="UTC"):
    browser = agent.browser()
    browser.cookies["awareness_zone"] = zone
    response = browser.get(f"/memories/{agent.memory_id}/{path}")
    assert response.status_code == 200, response.text
    return response.text.partition("<main")[2].partition("</main>")[0]


def post(agent, path, **form):
    return agent.browser().post(f"/memories/{agent.memory_id}/{path}", form, follow=True)


def words(markup):
    markup = re.sub(r"(?s)<form.*?</form>", "", markup)
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", markup)).split())


def exchanges_in(page):
    return [*map(words, page.split('<div class="exchange">')[1:])]


def told_now(agent):
    embed_everything()
    return chat(agent, uuid4().hex).ask(prompt=QUESTION, record="nothing")["text"]

"""Tasks and doubts in the states that the board's pages show, and those pages' forms."""

import re
from html import unescape

from memories.catalog import access_memory
from memories.models import Review


def ended(agent, title, status, *, review=False, **fields):
    task = agent.post_task(title, review=review)
    agent.move(task, status, claim_token=agent.claim(task, "worker-1"), **fields)
    return task


def handle(agent):
    return access_memory(agent.caller, agent.memory_id)


def doubt(agent, reason, older, newer=None):
    memory = handle(agent)
    card, other = (text and agent.card(text)["id"] for text in (older, newer))
    memory.rows(Review).filter(card=card).delete()
    return memory.rows(Review).create(**memory.columns, reason=reason, card_id=card, other_id=other)


def page_of(agent, path):
    response = agent.browser().get(f"/memories/{agent.memory_id}/{path}")
    assert response.status_code == 200, response.text
    return unescape(response.text)


def form_on(agent, path, form_id):
    """A function that sends the form as it was shown now, with the fields that it is given."""
    page = agent.browser().get(f"/memories/{agent.memory_id}/{path}").text
    form = re.search(f'<form[^>]* id="{form_id}".*?</form>', page, re.DOTALL)[0]
    hidden = re.findall('type="hidden" name="(seen|stay)" value="(.*?)"', form)
    action = re.search('action="(.*?)"', form)[1]

    def send(**fields):
        sent = {name: unescape(value) for name, value in hidden} | fields
        response = agent.browser().post(action, sent, follow=True)
        return response.status_code, unescape(response.text)

    return send


def buttons_in(page):
    return re.findall(
        r"<button[^>]*>([^<]+)</button>", page.partition("<main")[2].partition("</main>")[0]
    )

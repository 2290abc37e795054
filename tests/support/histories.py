"""Random histories of writes by several sources, with a record of who said which word."""

import json
import random
import re
from collections import defaultdict
from itertools import count
from typing import NamedTuple

from awareness.archive import layout
from tests.support.api import CARDS, unzipped

WORD = re.compile(r"zq\d+x")
TASKS = "insights/action-items"
# Each conversation's user. The one with no name is a person at the dashboard.
USERS = {"s0": "", "s1": "", "s2": "", "s3": "ann", "s4": "ann", "s5": "bob", "": ""}


class Source(NamedTuple):
    session_id: str
    user_id: str
    # The external id of the event that the write came with.
    event: str = ""


def words_in(value):
    return set(WORD.findall(str(value)))


def export(agent):
    return unzipped(agent.send("POST", "export"))


def import_into(agent, files):
    for kind, name in layout.FILES.items():
        if records := [json.loads(line) for line in files.get(name, "").splitlines()]:
            reply = agent.ok("POST", "import", {"type": f"archived_{kind}", "records": records})
            assert "skipped" not in {each["outcome"] for each in reply["results"]}, (kind, reply)


class History:
    def __init__(self, agent, seed):
        self.agent, self.random, self._numbers = agent, random.Random(seed), count()
        # Every source that said a word of its own accord, in order.
        self.said = defaultdict(list)
        # Labels are no reason to keep a card whose text has gone.
        self.labels = set()
        self.requests, self._submitted = [], []

    def write(self):
        session = self.random.choice([*USERS])
        self.source = Source(session, USERS[session])
        self.random.choice(self.WRITES)(self)

    def current_words(self):
        cards = self.agent.ok("GET", f"{CARDS}?status=all&limit=500")["cards"]
        lists = ("skills?status=all", "graph/entities?", "schedules?")
        shown = [self.agent.ok("GET", f"{path}&limit=500") for path in lists]
        tasks = self.agent.board("limit=500")["action_items"]
        own = [words_in(card) - self._copied_into(card) for card in cards]
        return words_in([own, shown, [(each["title"], each["detail"]) for each in tasks]])

    def _copied_into(self, card):
        """A user's page starts as a copy of the shared one, and that copy goes with the user."""
        if card["category"] != "page" or not (user := card.get("user_id")):
            return set()
        return {x for x in words_in(card) if user not in {by.user_id for by in self.said[x]}}

    def _word(self):
        return f"zq{next(self._numbers)}x"

    def _text(self):
        return self.random.choice([" ", "\n", "\n\n"]).join(
            f"{self._word()}." for _ in range(self.random.randint(1, 3))
        )

    def _some(self, **fields):
        return {name: value for name, value in fields.items() if self.random.random() < 0.5}

    def _send(self, method, path, body, carried=""):
        names = {"session_id": self.source.session_id, "user_id": self.source.user_id}
        body = body | {name: value for name, value in names.items() if value}
        request = method, path, body, f"key-{next(self._numbers)}"
        self.requests.append(request)
        response = self.agent.send(method, path, body, Idempotency_Key=request[3])
        assert response.status_code in (200, 201), response.content
        assert not [name for name in response.json() if name.endswith("s_skipped")], (
            response.content
        )
        for word in words_in(body) - words_in(carried):
            self.said[word].append(self.source)

    def _submit(self, **insights):
        self._submitted.append(insights)
        if self.random.random() < 0.5:
            self._send("POST", "insights/submit", insights)
            return
        self.source = self.source._replace(event=f"event-{next(self._numbers)}")
        event = {"content": self._text(), "external_id": self.source.event}
        insights = insights | self._some(turn_brief=self._text())
        self._send("POST", "content", event | {"insights": insights})

    def _pick(self, path, name):
        """One that is shared, or is this source's user's."""
        rows = self.agent.ok("GET", path)[name]
        mine = [each for each in rows if each.get("user_id", "") in ("", self.source.user_id)]
        return self.random.choice(mine) if mine else None

    def add_card(self):
        key = self.random.choice(["k0", "k1"])
        more = self._some(title=self._word(), tags=[self._word()], key=key)
        if "key" in more and self.random.random() < 0.3:
            more["effective_at"] = f"2020-01-{self.random.randint(10, 28)}"
        self._submit(knowledge_cards=[{"summary": self._text(), **more}])

    def say_again(self):
        if self._submitted:
            self._submit(**self.random.choice(self._submitted))

    def resend_card(self):
        if (card := self._pick(CARDS, "cards")) and card["category"] != "page":
            same = {x: card[x] for x in ("title", "summary", "key") if x in card}
            self._submit(knowledge_cards=[same | self._some(title=self._word())])

    def edit_card(self):
        if (card := self._pick(CARDS, "cards")) and card["category"] != "page":
            old = card["summary"]
            texts = [f"{old} {self._text()}", f"{self._text()}\n{old}", self._text(), old]
            self.labels.add(tag := self._word())
            more = self._some(tags=[*card["tags"], tag], title=self._word())
            body = {"summary": self.random.choice(texts), **more}
            self._send("PATCH", f"{CARDS}/{card['id']}", body, carried=card)

    def retire_card(self):
        if card := self._pick(CARDS, "cards"):
            if self.random.random() < 0.5:
                self._send("POST", CARDS, {"summary": self._text(), "supersedes": card["id"]})
            else:
                self._send("PATCH", f"{CARDS}/{card['id']}", {"status": "archived"})

    def write_page(self):
        heading, path = self.random.choice(["Habits", "Plans", "Tools"]), "pages/people/sam"
        old = self.agent.send("GET", f"{path}?user_id={self.source.user_id}").json()
        if old.get("user_id", "") == self.source.user_id and self.random.random() < 0.3:
            carried = old.get("summary", "")
            self._send("PUT", path, {"content": f"{carried}\n{self._text()}"}, carried)
        else:
            self._send("PUT", path, {"section": heading, "content": self._text()})

    def write_skill(self):
        parts = self._some(methods=[self._word(), self._word()], pitfalls=[self._word()])
        name = self.random.choice(["Release", "Roll back"])
        self._submit(skills=[{"name": name, "summary": self._text(), **parts}])

    def edit_skill(self):
        if skill := self._pick(f"skills?user_id={self.source.user_id or 'nobody'}", "skills"):
            body = {"methods": [self._word(), *(each["description"] for each in skill["methods"])]}
            self._send("PATCH", f"skills/{skill['id']}", body, carried=skill)

    def post_task(self):
        self._submit(action_items=[{"title": self._word(), "detail": self._text()}])

    def edit_task(self):
        if task := self._pick(TASKS, "action_items"):
            body = {"detail": f"{task['detail']} {self._text()}", **self._some(title=self._word())}
            self._send("PATCH", f"{TASKS}/{task['id']}", body, carried=task)

    def report_on_task(self):
        if task := self._pick(TASKS, "action_items"):
            moves = [
                {"status": "done", "result": self._text()},
                {"status": "open", "handoff": {"notes": self._text()}},
            ]
            self._send("PATCH", f"{TASKS}/{task['id']}", self.random.choice(moves))

    def relate(self):
        known = [each["name"] for each in self.agent.ok("GET", "graph/entities")["entities"]]
        source = self.random.choice([*known, self._word()])
        relation = {"source": source, "predicate": self._word(), "target": self._word()}
        typed = self._some(entities=[{"name": source, "entity_type": self._word()}])
        self._submit(relations=[relation], **typed)

    def save_schedule(self):
        body = {"name": "nightly", "title": self._word(), "cron": "0 3 * * *"}
        self._send("POST", "schedules", body | self._some(detail=self._text()))

    def write_journal(self):
        self._send("POST", "journal", {"topic": "work", "content": self._text()})

    WRITES = (
        *(add_card, add_card, say_again, say_again, resend_card, edit_card, edit_card, retire_card),
        *(write_page, write_page, write_skill, edit_skill, post_task, edit_task, report_on_task),
        *(relate, save_schedule, write_journal),
    )

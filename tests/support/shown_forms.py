"""Open a page of the dashboard now, and send one of its forms later, as a browser would."""

import html
import re
from html.parser import HTMLParser


def words_in(markup):
    return " ".join(html.unescape(re.sub(r"<[^>]+>", " ", markup)).split())


class Opened(HTMLParser):
    def __init__(self, agent, path):
        super().__init__()
        self.client, self.url = agent.browser(), f"/memories/{agent.memory_id}/{path}"
        response = self.client.get(self.url)
        assert response.status_code == 200, response.text
        self.html = re.search(r"(?s)<main.*</main>", response.text)[0]
        self.words = words_in(self.html)
        self.forms, self._in = [], None
        self.feed(self.html)

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        if tag == "form":
            self.forms.append({**given, "fields": {}, "buttons": {}})
        if not self.forms:
            return
        fields, name = self.forms[-1]["fields"], given.get("name")
        if tag == "input" and given.get("type") == "checkbox":
            fields[name] = "on" if "checked" in given else None
        elif tag == "input":
            fields[name] = given.get("value", "")
        elif tag == "option" and self._in and ("selected" in given or not fields[self._in]):
            fields[self._in] = given["value"]
        elif tag in ("textarea", "select"):
            self._in, fields[name] = name, ""
        elif tag == "button":
            self._in = given

    def handle_data(self, text):
        if isinstance(self._in, dict):
            sent = {self._in["name"]: self._in.get("value", "")} if "name" in self._in else {}
            self.forms[-1]["buttons"].setdefault(text, []).append(sent)
        elif self._in and self.lasttag == "textarea":
            self.forms[-1]["fields"][self._in] += text

    def handle_endtag(self, tag):
        if tag in ("textarea", "select", "button"):
            self._in = None

    @property
    def buttons(self):
        return [label for form in self.forms for label in form["buttons"]]

    def press(self, label, nth=0, **typed):
        """The reply has what the person is told as `said`."""
        form, button = [(x, y) for x in self.forms for y in x["buttons"].get(label, [])][nth]
        sent = {x: y for x, y in (form["fields"] | typed | button).items() if y is not None}
        headers = {"HX-Request": "true"}
        reply = self.client.post(form["action"], sent | {"stay": "True"}, headers=headers)
        reply.said = words_in(reply.text)
        return reply

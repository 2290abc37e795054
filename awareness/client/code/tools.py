"""What the bridge adds to a call of a lean tool, since it has the working tree."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from awareness.client.code import citing, story
from awareness.client.code.checkout import Checkout
from awareness.client.connections import Connection
from awareness.core import marks, stories
from awareness.core.blocks import inert
from awareness.core.cleaning import dump_json
from awareness.protocol.rpc import Message, text_result

_SAVING = ("awareness_record", "awareness_card")


@dataclass(frozen=True)
class ToolCall:
    server: Connection
    checkout: Checkout
    folder: Path
    # Makes the call with these arguments, and returns the whole reply.
    send: Callable[[Message], Message]

    def make(self, tool: str, arguments: Message) -> Message:
        if tool != "awareness_recall":
            place = self._place(arguments) if tool in _SAVING else {}
            reply = self.send(arguments | place | {"keep_marks": True})
            self.checkout.judge(_branches_in(reply))
        elif arguments.get("why"):
            return self._why(arguments)
        else:
            if typed := arguments.get("file"):
                path = citing.path_in(self.checkout.top, self.folder, str(typed))
                arguments = arguments | {"file": path}
            reply = self.checkout.ask(lambda more: self.send(arguments | more), _branches_in)
        return dict(marks.within(reply, self.checkout.labelled))

    def _why(self, arguments: Message) -> Message:
        told = story.tell(self.server, self.checkout, self.folder, str(arguments["why"]))
        offset = str(arguments.get("offset"))
        lines = stories.for_a_model(told.story, int(offset) if offset.isdecimal() else 0)
        return {"result": text_result(inert("\n".join(lines)), failed=False)}

    def _place(self, arguments: Message) -> Message:
        """Its citations and, if it saves new words in the project, the branch and the commit."""
        place: Message = {}
        if typed := arguments.get("cite"):
            cited = typed if isinstance(typed, list) else str(typed).split(",")
            place = {"cite": "", "citations": self.checkout.cite(self.folder, map(str, cited))}
            if not (arguments.get("category") or "id" in arguments):
                place["category"] = citing.CATEGORY
        has_words = any(arguments.get(each) for each in ("content", "summary"))
        return place | (self.checkout.place if has_words and not arguments.get("personal") else {})


def _branches_in(reply: Message) -> dict[str, str]:
    return marks.branches_in(dump_json(reply))

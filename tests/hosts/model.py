"""A scripted model on loopback, which speaks each host's protocol and keeps what it was sent."""

import json
import re
import secrets
import time
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler

from tests.support.stand_in import StandIn


@dataclass
class Say:
    text: str
    # How full the host is told that the window is.
    tokens: int = 100


@dataclass
class Call:
    """Of the tool on offer with the shortest name that ends like this."""

    tool: str
    arguments: dict
    text: str = ""
    tokens: int = 100


@dataclass
class Refuse:
    """As an API does with a request that is not worth repeating."""

    message: str


class Model(StandIn):
    """Requests that offer tools follow the script. Others ask for a title or a summary."""

    def __init__(self):
        super().__init__()
        self.RequestHandlerClass = _Handler
        self.script, self.turns, self.asides = [], [], []
        # The script begins once this tool of ours can be called.
        self.awaited = ""
        self.summary = "Summary: the work so far."

    def reply_to(self, request):
        if not request.get("tools") or _asks_for_summary(request):
            self.asides.append(request)
            return Say(self.summary)
        self.turns.append(request)
        if self.awaited and not _can_call(request, self.awaited):
            # A host may ask before its MCP servers have started. A wrong call makes it ask again.
            time.sleep(0.5)
            return Call("wait", {"attempt": len(self.turns)})
        # A function in the script is something that happens meanwhile.
        while self.script and callable(self.script[0]):
            self.script.pop(0)()
        return self.script.pop(0) if self.script else Say("Understood.")

    def sent(self, turn=-1):
        """All the text of a request, apart from its list of tools."""
        return "\n".join(_strings({**self.turns[turn], "tools": None}))


def _strings(value):
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _strings(each)


def _asks_for_summary(request):
    said = request.get("messages") or request.get("input") or request.get("contents")
    last = " ".join(_strings(said[-1])).lower()
    return any(x in last for x in ("detailed summary of", "checkpoint compaction", "<template>"))


def _can_call(request, tool):
    """Its bare name proves nothing, since our instructions have it and may arrive first."""
    is_listed = tool in json.dumps(request["tools"])
    # A host that keeps a server's tools out of the list gives their full names in a text.
    return is_listed or re.search(rf"awareness(__|\.){tool}", json.dumps(request))


def _offered(tools, ending):
    found = []
    for tool in tools:
        for inner in tool.get("functionDeclarations") or tool.get("tools") or [tool]:
            if f"_{(name := inner.get('function', inner).get('name'))}".endswith(f"_{ending}"):
                found.append((name, tool["name"] if tool.get("type") == "namespace" else None))
    return min(found, key=lambda each: len(each[0]), default=(ending, None))


def _anthropic(reply, name, namespace):
    usage = {"input_tokens": reply.tokens, "output_tokens": 5}
    about = {"id": _id("msg"), "type": "message", "role": "assistant", "model": "scripted"}
    yield {"type": "message_start", "message": {**about, "content": [], "usage": usage}}
    blocks = [({"type": "text", "text": ""}, {"type": "text_delta", "text": reply.text})]
    if name:
        arguments = {"type": "input_json_delta", "partial_json": json.dumps(reply.arguments)}
        use = {"type": "tool_use", "id": _id("toolu"), "name": name, "input": {}}
        blocks = [*blocks[: bool(reply.text)], (use, arguments)]
    for index, (block, delta) in enumerate(blocks):
        yield {"type": "content_block_start", "index": index, "content_block": block}
        yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    stop = {"stop_reason": "tool_use" if name else "end_turn"}
    yield {"type": "message_delta", "delta": stop, "usage": usage}
    yield {"type": "message_stop"}


def _responses(reply, name, namespace):
    response = {"id": _id("resp")}
    yield {"type": "response.created", "response": response}
    if reply.text:
        content = [{"type": "output_text", "text": reply.text}]
        item = {"type": "message", "id": _id("msg"), "role": "assistant", "content": content}
        yield {"type": "response.output_item.done", "item": item}
    if name:
        item = {"type": "function_call", "call_id": _id("call"), "name": name}
        item |= {"arguments": json.dumps(reply.arguments), "namespace": namespace}
        yield {"type": "response.output_item.done", "item": item}
    usage = {"input_tokens": reply.tokens, "output_tokens": 5, "total_tokens": reply.tokens + 5}
    yield {"type": "response.completed", "response": {**response, "usage": usage}}


def _chat(reply, name, namespace):
    delta = {"role": "assistant", "content": reply.text}
    if name:
        function = {"name": name, "arguments": json.dumps(reply.arguments)}
        delta["tool_calls"] = [
            {"index": 0, "id": _id("call"), "type": "function", "function": function}
        ]
    about = {"id": _id("chat"), "object": "chat.completion.chunk", "model": "scripted"}
    yield {**about, "choices": [{"index": 0, "delta": delta}]}
    end = {"index": 0, "delta": {}, "finish_reason": "tool_calls" if name else "stop"}
    usage = {"prompt_tokens": reply.tokens, "completion_tokens": 5}
    yield {**about, "choices": [end], "usage": {**usage, "total_tokens": reply.tokens + 5}}


def _gemini(reply, name, namespace):
    parts = [{"text": reply.text}] if reply.text else []
    parts += [{"functionCall": {"name": name, "args": reply.arguments}}] if name else []
    usage = {"promptTokenCount": reply.tokens, "candidatesTokenCount": 5}
    yield {
        "candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": "STOP"}],
        "usageMetadata": {**usage, "totalTokenCount": reply.tokens + 5},
    }


def _id(prefix):
    return f"{prefix}_{secrets.token_hex(8)}"


_PROTOCOLS = {
    "/messages": _anthropic,
    "/responses": _responses,
    "/chat/completions": _chat,
    ":streamGenerateContent": _gemini,
    ":generateContent": _gemini,
}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        path = self.path.partition("?")[0]
        speak = next((each for end, each in _PROTOCOLS.items() if path.endswith(end)), None)
        if speak is None:
            return self.send_error(404)
        reply = self.server.reply_to(request)
        if isinstance(reply, Refuse):
            error = {"type": "invalid_request_error", "code": 400, "message": reply.message}
            return self._send("application/json", json.dumps({"error": error}), 400)
        tool = _offered(request["tools"], reply.tool) if isinstance(reply, Call) else (None, None)
        events = list(speak(reply, *tool))
        if path.endswith(":generateContent"):
            return self._send("application/json", json.dumps(events[0]))
        frames = (
            (f"event: {x['type']}\n" if "type" in x else "") + f"data: {json.dumps(x)}\n\n"
            for x in events
        )
        return self._send(
            "text/event-stream", "".join(frames) + "data: [DONE]\n\n" * (speak is _chat)
        )

    def _send(self, kind, body, status=200):
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body.encode())))
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *arguments):
        pass

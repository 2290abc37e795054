"""Transcripts in the shapes that the real hosts write."""

import json
import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta

START = datetime(2026, 3, 1, 9, tzinfo=UTC)


def at(second):
    return (START + timedelta(seconds=second)).isoformat(timespec="milliseconds")


def write_lines(path, lines, mode="w"):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open(mode) as file:
        file.writelines(json.dumps(line, default=str) + "\n" for line in lines)
    return path


def claude(second, role, content, session="s1", cwd="/src/shop", **fields):
    content = [{"type": "text", "text": content}] if role == "assistant" and content else content
    message = {"role": role, "content": content, **fields.pop("message", {})}
    about = {"uuid": f"u{second}", "sessionId": session, "timestamp": at(second), "cwd": str(cwd)}
    return {"type": role, **about, "message": message, **fields}


def claude_call(second, tool, file, *, failed=False, **fields):
    """The call of a tool, and its result."""
    use = {"type": "tool_use", "id": f"t{second}", "name": tool, "input": {"file_path": str(file)}}
    result = {"type": "tool_result", "tool_use_id": use["id"], "is_error": failed}
    return [
        claude(second, "assistant", "", message={"content": [use]}, **fields),
        claude(second + 0.5, "user", [result], **fields),
    ]


def queued(second, operation, content=None):
    about = {"type": "queue-operation", "operation": operation, "timestamp": at(second)}
    return {**about, "sessionId": "s1", **({"content": content} if content else {})}


def attached(second, prompt, mode="prompt"):
    attachment = {"type": "queued_command", "commandMode": mode, "prompt": prompt}
    return {
        "type": "attachment",
        "timestamp": at(second),
        "sessionId": "s1",
        "attachment": attachment,
    }


def codex(said, session="c1", cwd="/src/shop", **meta):
    lines = [
        ("session_meta", {"id": session, "cwd": str(cwd), "git": {"branch": "main"}, **meta}),
        ("turn_context", {"turn_id": f"turn-of-{session}", "cwd": str(cwd)}),
    ]
    for role, text in said:
        if role == "compacted":
            lines.append((role, {"message": text}))
        else:
            content = [{"type": "input_text", "text": text}]
            lines.append(("response_item", {"type": "message", "role": role, "content": content}))
            lines.append(("event_msg", {"type": "item_completed", "item": {"content": content}}))
    return [{"timestamp": at(n), "type": x, "payload": y} for n, (x, y) in enumerate(lines)]


def gemini(said, session="g1", project_hash="0"):
    lines = [{"sessionId": session, "projectHash": project_hash, "kind": "main"}]
    for n, (kind, text) in enumerate(said):
        message = {"id": f"{session}-{n}", "timestamp": at(n), "type": kind}
        content = [{"text": text}] if kind == "user" else text
        lines.append({kind: text} if kind.startswith("$") else {**message, "content": content})
    return lines


def opencode(path, version, session, said, folder="/src/shop", first=0):
    """Adds to the database, as a version that opens an older one does."""
    table = "session" if version == 1 else "session_v2"
    path.parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(path)) as database, database:
        tables = [
            "project (id, worktree)",
            f"{table} (id, project_id, parent_id, title, directory, time_created)",
            "session_message (id, session_id, type, seq, time_created, data)",
            "message (id, session_id, time_created, data)",
            "part (id, message_id, time_created, data)",
        ]
        if version == 2:
            tables[3:] = ["session_part (message_id, ordinal, data)"]
        for each in tables:
            database.execute(f"CREATE TABLE IF NOT EXISTS {each}")

        def add(name, *row):
            database.execute(f"INSERT INTO {name} VALUES ({', '.join('?' * len(row))})", row)

        add(table, session, "global", None, "A title", str(folder), 1)
        for n, (kind, text) in enumerate(said, first):
            own_id, time = f"{session}-{n}", int(START.timestamp() + n) * 1000
            part = {"type": "text", "text": text}
            if version == 1:
                add("message", own_id, session, time, json.dumps({"role": kind}))
                add("part", own_id, own_id, time, json.dumps(part))
            else:
                data = {"content": [part]} if kind == "assistant" else {"text": text}
                add("session_message", own_id, session, kind, n, time, json.dumps(data))
    return path

"""Every route and tool, with what to send it. "<name>" stands for an id."""

import re

from awareness.mcp.tools import TOOLS
from tests.support.api import CARDS

SHARED_TEXT = "release key rotation"
MEMORY = "api/v1/memories/<memory_id>"
QUERY = {"query": SHARED_TEXT}
CITED = {"path": "same.py", "from": 1, "to": 2, "fingerprint": "a" * 32}
_FINDING = {"card_id": "<cited_id>", "fingerprint": "a" * 32, "found": CITED | {"state": "gone"}}
CARD = f"{MEMORY}/{CARDS}/<card_id>"
SKILL = f"{MEMORY}/skills/<skill_id>"
TASK = f"{MEMORY}/insights/action-items/<task_id>"
SCHEDULE = f"{MEMORY}/schedules/<schedule_id>"
WEBHOOK = f"{MEMORY}/webhooks/<webhook_id>"
LISTINGS = [
    *("journal", "pages", "schedules", "squad", "import/notes", "webhooks"),
    *(f"insights/{each}" for each in ("action-items", "flags", "reviews", "risks")),
    *(CARDS, "agents", "agents/prompt", "graph/entities", "rules", "skills", "users"),
]
# Each with a task that is in a state for it.
DECISIONS = {
    "approve": "reviewed_task_id",
    "reject": "reviewed_task_id",
    "cancel": "reviewed_task_id",
    "retry": "failed_task_id",
}
_ALSO_ON_A_TASK = ("get", "comment", "logs")
ON_A_TASK = dict.fromkeys(("comments", "runs", "logs"), "reviewed_task_id") | DECISIONS
EVERY_ID = {"ids": [f"<{each}_id>" for each in ("event", "card", "skill", "task", "entity")]}

# Each method of each route that knows its caller, with the bodies to try. "<name>" is an id.
API = {
    ("GET", "api/v1/memories"): [None],
    ("POST", "api/v1/memories"): [{"name": "x", "workspace_id": "<workspace_id>"}],
    ("GET", MEMORY): [None],
    ("PATCH", MEMORY): [{"name": "renamed"}],
    ("DELETE", MEMORY): [None],
    ("GET", f"{MEMORY}/content"): [None],
    ("POST", f"{MEMORY}/content"): [{"content": "x"}],
    ("POST", f"{MEMORY}/content/delete"): [EVERY_ID],
    ("GET", f"{MEMORY}/content/<event_id>"): [None],
    ("DELETE", f"{MEMORY}/content/<event_id>"): [None],
    ("GET", f"{MEMORY}/context"): [None],
    ("GET", f"{MEMORY}/content/<event_id>/around"): [None],
    ("POST", f"{MEMORY}/journal"): [{"topic": "x", "content": "x"}],
    ("GET", f"{MEMORY}/pages/<page>"): [None],
    ("PUT", f"{MEMORY}/pages/<page>"): [{"content": "x"}],
    ("POST", f"{MEMORY}/schedules"): [{"routine": "morning-prep"}],
    ("GET", SCHEDULE): [None],
    ("PATCH", SCHEDULE): [{"paused": True}],
    ("DELETE", SCHEDULE): [None],
    ("GET", f"{SCHEDULE}/runs"): [None],
    ("POST", f"{MEMORY}/webhooks"): [{"url": "http://127.0.0.1:9/x"}],
    ("GET", WEBHOOK): [None],
    ("PATCH", WEBHOOK): [{"active": False}],
    ("DELETE", WEBHOOK): [None],
    ("POST", f"{WEBHOOK}/secret"): [None],
    ("POST", f"{WEBHOOK}/test"): [None],
    ("GET", f"{WEBHOOK}/deliveries"): [None],
    ("POST", f"{WEBHOOK}/deliveries/<delivery_id>/resend"): [None],
    ("POST", f"{MEMORY}/export"): [None],
    ("POST", f"{MEMORY}/import/commits/list"): [{"external_ids": ["x"], "times": [1]}],
    ("POST", f"{MEMORY}/import"): [
        {"type": "note", "records": [{"card_id": "<card_id>", "summary": "x"}]},
        {
            "type": "archived_task",
            "records": [{"id": "<task_id>", "title": "x", "depends_on": ["<other_task_id>"]}],
        },
        {
            "type": "archived_review",
            "records": [{"reason": "duplicate", "card_id": "<card_id>", "other_id": "<newer_id>"}],
        },
    ],
    ("POST", f"{MEMORY}/insights/submit"): [
        {"knowledge_cards": [{"summary": "x", "action": "update:<card_id>"}]},
        {"knowledge_cards": [{"summary": "x", "supersedes": "<card_id>"}]},
        {"completed_tasks": [{"task_id": "<task_id>"}]},
        {"action_items": [{"title": "x", "depends_on": ["<task_id>"]}]},
        {"skills": [{"name": "x", "summary": "x", "source_card_ids": ["<card_id>"]}]},
    ],
    **{("GET", f"{MEMORY}/{listing}"): [None] for listing in LISTINGS},
    ("POST", f"{MEMORY}/{CARDS}"): [{"summary": SHARED_TEXT, "supersedes": "<card_id>"}],
    ("GET", CARD): [None],
    ("PATCH", CARD): [{"title": "x"}],
    ("DELETE", CARD): [None],
    ("GET", f"{CARD}/history"): [None],
    ("DELETE", f"{CARD}/history/<version_id>"): [None],
    ("POST", f"{CARD}/restore"): [None],
    ("PATCH", f"{CARD}/supersede"): [{}, {"superseded_by": "<newer_id>"}],
    ("POST", f"{MEMORY}/insights/reviews/<review_id>/dismiss"): [None],
    ("GET", TASK): [None],
    ("PATCH", TASK): [
        {"status": "done"},
        {"status": "claimed"},
        {"status": "doing", "expect_status": "claimed"},
        {"title": "x", "depends_on": ["<other_task_id>"]},
    ],
    ("DELETE", TASK): [None],
    **{("GET", f"{TASK}/{each}"): [None] for each in ("history", "comments", "runs", "logs")},
    **{("POST", f"{TASK}/{each}"): [{"reason": "x"}] for each in DECISIONS},
    ("POST", f"{TASK}/comments"): [{"text": "x"}],
    ("POST", f"{TASK}/runs"): [{"claim_token": "<claim_token>", **x} for x in ({}, {"log": "x"})],
    ("PUT", f"{MEMORY}/workers/<worker_id>"): [{"roles": ["x"]}],
    ("DELETE", f"{MEMORY}/workers/<worker_id>"): [None],
    ("POST", f"{MEMORY}/insights/action-items"): [{"title": "x", "depends_on": ["<task_id>"]}],
    ("POST", f"{MEMORY}/insights/action-items/claim"): [{}],
    ("GET", f"{MEMORY}/events/stream"): [None],
    ("POST", f"{MEMORY}/skills"): [{"name": SHARED_TEXT, "summary": "x"}],
    ("GET", SKILL): [None],
    ("PATCH", SKILL): [{"pinned": True}],
    ("DELETE", SKILL): [None],
    ("POST", f"{SKILL}/apply"): [None],
    ("POST", f"{SKILL}/use"): [None],
    ("GET", f"{MEMORY}/graph/entities/<entity_id>/neighbors"): [None],
    ("DELETE", f"{MEMORY}/graph/entities/<entity_id>"): [None],
    ("DELETE", f"{MEMORY}/graph/relations/<relation_id>"): [None],
    ("POST", f"{MEMORY}/chat"): [QUERY],
    ("POST", f"{MEMORY}/detect-role"): [QUERY],
    ("POST", f"{MEMORY}/upload_file"): [None],
    ("GET", f"{MEMORY}/upload_jobs/<job_id>"): [None],
    ("GET", "api/v1/jobs/<job_id>"): [None],
    ("GET", "api/v1/users/me"): [None],
    ("POST", "api/v1/insights/memory"): [{"memory_id": "<memory_id>", **QUERY}],
    ("POST", f"{MEMORY}/retrieve"): [QUERY, {}, {"ids": ["<event_id>", "<card_id>"]}],
    ("POST", f"{MEMORY}/inject"): [
        {"session_id": "s", "opening": "compaction", "prompt": SHARED_TEXT, "told": EVERY_ID},
        {"session_id": "s", "files": [CITED["path"]]},
    ],
    ("POST", f"{MEMORY}/why"): [{"path": CITED["path"]}],
    ("GET", f"{MEMORY}/citations"): [None],
    ("POST", f"{MEMORY}/citations"): [{"findings": [_FINDING]}],
    ("GET", f"{MEMORY}/timeline"): [None],
    ("POST", "api/v1/mcp/events"): [{"memory_id": "<memory_id>", "content": "x"}],
    ("POST", "api/v1/mcp/events/batch"): [{"memory_id": "<memory_id>", "steps": ["x"]}],
    ("POST", "api/v1/wizard/memory_designer"): [{}],
    ("GET", "api/v1/apikeys"): [None],
    ("POST", "api/v1/apikeys"): [{"memory_id": "<memory_id>"}],
    ("DELETE", "api/v1/apikeys/<key_id>"): [None],
    ("GET", "api/v1/apikeys/<key_id>/minted"): [None],
    ("GET", "api/v1/workspace/retention"): [None],
    ("PUT", "api/v1/workspace/retention"): [{"days": 30}],
}
TOOL_ARGUMENTS = {
    "awareness_init": [QUERY],
    "awareness_recall": [QUERY, {}, {"ids": ["<event_id>", "<card_id>"]}],
    "awareness_record": [{"content": "x"}, {"task_id": "<task_id>", "status": "done"}],
    "awareness_card": [
        *({"action": each, "id": "<card_id>"} for each in ("get", "pin", "supersede", "restore")),
        {"id": "<card_id>", "title": "x"},
        {"action": "dismiss", "id": "<review_id>"},
    ],
    "awareness_forget": [{"ids": ["<card_id>"]}],
    "awareness_apply_skill": [{"skill_id": "<skill_id>"}],
    "awareness_mark_skill_used": [{"skill_id": "<skill_id>"}],
    "awareness_get_agent_prompt": [{"role": "lead"}],
    "awareness_task_board": [{}],
    "awareness_task": [
        {"action": "next"},
        {"action": "get", "task_id": "<task_id>"},
        {"action": "create", "tasks": [{"title": "x", "depends_on": ["<task_id>"]}]},
        {"task_id": "<task_id>", "status": "claimed"},
        *(
            {"action": action, "task_id": f"<{task}>", "reason": "x"}
            for action, task in (
                DECISIONS | dict.fromkeys(_ALSO_ON_A_TASK, "reviewed_task_id")
            ).items()
        ),
    ],
    "awareness_schedule": [{"action": "list"}, {"action": "get", "name": "<schedule_id>"}],
    "awareness_squad_guide": [{}],
    "__awareness_workflow__": [{}],
    "awareness_lookup": [
        {"type": kind, **({"id": "<event_id>"} if kind == "conversation" else {})}
        for kind in TOOLS["awareness_lookup"].arguments().fields["type"].choices
    ],
}
LEAN_TOOL_ARGUMENTS = {
    "awareness_recall": [
        *TOOL_ARGUMENTS["awareness_recall"],
        {"around": "<event_id>"},
        {"why": CITED["path"]},
    ],
    "awareness_record": [{"content": "x"}, {"content": SHARED_TEXT, "category": "decision"}],
    "awareness_card": [*TOOL_ARGUMENTS["awareness_card"], {"action": "list"}],
    "awareness_skill": [
        {"action": "list"},
        {"action": "save", "name": SHARED_TEXT, "summary": "x"},
        *({"action": each, "skill_id": "<skill_id>"} for each in ("apply", "report")),
        {"action": "apply", "skill_id": "<skill_id>", "offset": 1},
    ],
    "awareness_forget": TOOL_ARGUMENTS["awareness_forget"],
    "awareness_task": [*TOOL_ARGUMENTS["awareness_task"], {"action": "list"}],
}
QUERIES = {
    "context": f"?query={SHARED_TEXT}",
    "prompt": "?agent_role=lead",
    "stream": "?last_event_id=0",
    "search": f"?q={SHARED_TEXT}",
    "files": f"?path={CITED['path']}",
    "session": "?id=same",
    "forget": "?session=same",
    "<document_id>": "?include=chunks,memories",
    "<card_id>": "?include=related,documents",
}
MCP = {
    f"{prefix}{route}": tools
    for prefix in ("", "k/<token>/localhost/")
    for route, tools in (("mcp", TOOL_ARGUMENTS), ("mcp/lean", LEAN_TOOL_ARGUMENTS))
}
TAGGED = {"containerTag": "<memory_id>"}
DOCUMENT = "v3/documents/<document_id>"
NAMESPACE = "ns/<namespace>"
SUPERMEMORY = {
    **{
        ("POST", x): [{**TAGGED, "q": SHARED_TEXT}]
        for x in ("v4/profile", "v4/search", "v3/search")
    },
    **{("POST", x): [TAGGED] for x in ("v4/memories/list", "v3/documents/list")},
    ("POST", "v4/conversations"): [
        {**TAGGED, "conversationId": "same", "messages": [{"role": "user", "content": "x"}]}
    ],
    ("POST", "v4/memories"): [{**TAGGED, "memories": [{"content": "x"}]}],
    ("PATCH", "v4/memories"): [{**TAGGED, "id": "<card_id>", "newContent": "x"}],
    ("DELETE", "v4/memories"): [{**TAGGED, "id": x} for x in ("<card_id>", "<event_id>")],
    ("POST", "v3/documents"): [{**TAGGED, "content": "x", "customId": "same"}],
    ("POST", "v3/documents/batch"): [{**TAGGED, "documents": ["x"]}],
    ("POST", "v3/documents/file"): [None],
    ("DELETE", "v3/documents/bulk"): [TAGGED, {"ids": ["<document_id>"]}],
    ("GET", DOCUMENT): [None],
    ("PATCH", DOCUMENT): [{"content": "x"}],
    ("DELETE", DOCUMENT): [None],
    ("GET", "v3/container-tags/<tag>"): [None],
    ("PATCH", "v3/container-tags/<tag>"): [{"entityContext": "x"}],
    **{("GET", x): [None] for x in ("v3/settings", "v3/documents/processing")},
    ("PATCH", "v3/settings"): [{}],
    ("POST", "v3/connections/list"): [{}],
    ("POST", f"{NAMESPACE}/document"): [{"content": "x"}],
    **{("POST", f"{NAMESPACE}/{x}"): [QUERY] for x in ("search", "profile", "list/<kind>")},
    ("POST", f"{NAMESPACE}/document/batch"): [{"documents": [{"content": "x", "id": "same"}]}],
    ("POST", f"{NAMESPACE}/document/file"): [None],
    **{(x, f"{NAMESPACE}/document/file/<document_id>"): [None] for x in ("POST", "PATCH")},
    ("GET", f"{NAMESPACE}/document/<document_id>"): [None],
    ("PATCH", f"{NAMESPACE}/document/<document_id>"): [{"content": "x"}],
    ("DELETE", f"{NAMESPACE}/document"): [{"ids": ["<document_id>"]}],
    ("POST", f"{NAMESPACE}/list/documents/memory-counts"): [{"ids": ["<document_id>"]}],
    ("GET", f"{NAMESPACE}/memories/<fact_id>"): [None],
    **{(x, f"{NAMESPACE}/profile/buckets"): [None] for x in ("GET", "DELETE")},
    **{("GET", x): [None] for x in ("ns", "organization", "connectors", f"{NAMESPACE}/connectors")},
    **{(x, NAMESPACE): [None] for x in ("GET", "DELETE")},
    ("PATCH", NAMESPACE): [{"supportingContext": "x"}],
    ("DELETE", f"{NAMESPACE}/memories"): [{"ids": ["<card_id>"]}],
    ("DELETE", f"{NAMESPACE}/memories/semantic"): [{**QUERY, "dryRun": True}],
}
# The cases that a key which is bound to one user is refused. Every other case must work for it.
NOT_BY_USER = re.compile(
    "|".join(
        [
            r"/(action-items|workers|squad|events/stream|schedules|graph|agents|chat|detect-role)\b",
            r"/(export|import|apikeys|users/me|retention|wizard|container-tags|webhooks)\b",
            r"^(POST|PATCH|DELETE) api/v1/memories(/<memory_id>)? ",
            r"^\w+ (ns|ns/<memory_id>|organization) ",
            r" awareness_(task|schedule|squad_guide|get_agent_prompt)",
            r" awareness_record .*task_id",
            r" awareness_lookup .*'(tasks|graph|agents)'",
        ]
    )
)
# These take no id: they hold no tenant's data, or a secret in the request is the whole of it.
NO_IDS = {
    "api/openapi.json",
    "api/docs",
    "healthz",
    "metrics",
    "health",
    "readyz",
    "k/<token>/localhost/",
    "k/<token>/localhost/healthz",
    "api/v1/auth/device/init",
    "api/v1/auth/device/poll",
    # They take codes and tokens, and no id. tests/oauth has what those open.
    ".well-known/oauth-authorization-server",
    *(f".well-known/oauth-protected-resource{path}" for path in ("", "/mcp", "/mcp/lean")),
    *(f"oauth/{name}" for name in ("register", "token", "revoke")),
    "login/<secret>",
    "accounts/email/",
    "invitations/<secret>",
    "billing/stripe",
    "^(?:v3|v4|ns|organization|connectors|feedback)(?:/|$)",
    # Its one id is a plan's. tests/billing has who may call it.
    "usage/pay",
    "w/<workspace_id>/usage/pay",
}

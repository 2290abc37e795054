from tests.support.page_cases.places import HOME

PAGES = {
    f"{HOME}/board": [None],
    f"{HOME}/board/columns": [None],
    f"{HOME}/board/stream": [None],
    f"{HOME}/tasks/<task_id>": [None],
    f"{HOME}/needs-you": [None],
    f"{HOME}/tasks/find": [None],
    f"{HOME}/tasks/<task_id>/run": [None],
    f"{HOME}/tasks/<task_id>/log": [None],
    f"{HOME}/tasks/<task_id>/decide": [{"reason": "x"}, {"decision": "cancel"}],
    f"{HOME}/tasks/new": [None, {"title": "x", "depends_on": "<task_id>"}],
    f"{HOME}/tasks/<task_id>/edit": [None, {"title": "x"}],
    f"{HOME}/tasks/<task_id>/change": [
        *({"status": "done"}, {"attest": ""}, {"delete": ""}),
        *({"decision": each, "reason": "x"} for each in ("comment", "cancel")),
    ],
}

from tests.support.page_cases.places import HOME

PAGES = {
    f"{HOME}/cards": [None],
    f"{HOME}/risks": [None],
    f"{HOME}/flags": [None],
    f"{HOME}/skills": [None],
    f"{HOME}/graph": [None],
    f"{HOME}/graph/<entity_id>": [None, {"delete": ""}, {"relation": "<relation_id>"}],
    f"{HOME}/cards/<card_id>": [None],
    f"{HOME}/cards/new": [None, {"summary": "x", "supersedes": "<card_id>"}],
    f"{HOME}/cards/<card_id>/edit": [None, {"summary": "x"}],
    f"{HOME}/cards/<card_id>/change": [
        *({"action": each} for each in ("pin", "restore", "delete")),
        {"action": "supersede", "by": "<newer_id>"},
        {"action": "delete_version", "version": "<version_id>"},
    ],
    f"{HOME}/reviews": [
        None,
        *({"review": "<review_id>", **x} for x in ({}, {"keep": "<card_id>"}, {"retire": ""})),
    ],
    f"{HOME}/skills/<skill_id>": [None, {"pinned": "true"}, {"delete": ""}],
    f"{HOME}/journal": [None, {"topic": "x", "content": "x"}],
    f"{HOME}/pages": [None, {"kind": "people", "name": "x", "content": "x"}],
    f"{HOME}/schedules": [None, {"routine": "morning-prep"}],
    f"{HOME}/schedules/<schedule_id>": [None, {"paused": "true"}, {"delete": ""}],
    f"{HOME}/state": [None, {"key": "today", "summary": "x"}],
}

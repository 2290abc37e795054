from tests.support.page_cases.places import HOME

_TOLD = ("<card_id>", "<event_id>")

PAGES = {
    f"{HOME}/conversations": [None],
    f"{HOME}/timeline": [None],
    f"{HOME}/preview": [None],
    f"{HOME}/session": [None, {"id": "same"}],
    f"{HOME}/events/<event_id>": [None, {"delete": ""}],
    f"{HOME}/correct": [{"id": each, "summary": "What is true"} for each in _TOLD],
    f"{HOME}/outdate": [{"id": each} for each in (*_TOLD, "<skill_id>")],
    f"{HOME}/forget": [None, {"session": "same"}, *({"id": each} for each in _TOLD)],
}

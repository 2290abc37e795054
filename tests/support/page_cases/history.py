from tests.support.page_cases.places import HOME

PAGES = {
    f"{HOME}/timeline": [None],
    f"{HOME}/preview": [None],
    f"{HOME}/session": [None, {"id": "same"}],
    f"{HOME}/events/<event_id>": [None, {"delete": ""}],
}

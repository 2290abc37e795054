from tests.support.page_cases.places import HOME, IN_WORKSPACE

PAGES = {
    HOME: [None],
    f"{HOME}/backlog": [None],
    f"{HOME}/connect/status": [None],
    f"{HOME}/connect": [None, IN_WORKSPACE],
}

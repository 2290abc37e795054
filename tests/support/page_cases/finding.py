from tests.support.page_cases.places import HOME

PAGES = {
    f"{HOME}/search": [None],
}

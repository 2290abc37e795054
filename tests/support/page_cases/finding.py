from tests.support.page_cases.places import HOME


class _OneByte:
    """A file that can be posted any number of times."""

    name = "part"

    def read(self):
        return b"x"

    def __repr__(self):
        return "a byte"


_UPLOAD = f"{HOME}/import/uploads/<upload_id>"
PAGES = {
    f"{HOME}/search": [None],
    f"{HOME}/files": [None],
    f"{HOME}/import": [None],
    f"{HOME}/import/uploads": [{"files": '[["b.md", 1, 0]]'}],
    f"{_UPLOAD}/parts": [{"start": "0", "part": _OneByte()}],
    f"{_UPLOAD}/stop": [{"stop": ""}],
    f"{_UPLOAD}/report": [None],
}

import pytest
from hypothesis import given
from hypothesis import strategies as st

from awareness.core.redaction import Redactor
from tests.support.seeded import seeded

# Every value here is made up. Tokens are joined at run time so that scanners pass this file by.
VALUE = "q7Zr2mXv9KpL"
TOKEN = VALUE * 3


@pytest.mark.parametrize(
    "text",
    [
        f"ran with PGPASSWORD={VALUE}, see commit 4be91c7",
        f'export API_KEY="{VALUE}"',
        f'{{"client_secret": "{VALUE}"}}',
        f'{{\\"password\\":\\"{VALUE}\\"}}',
        f"db_password: {VALUE}",
        f"AWS_SECRET_ACCESS_KEY = {VALUE}",
        f"the password is {VALUE}",
        f"CREATE ROLE app PASSWORD '{VALUE}'",
        f"postgres://app:{VALUE}@db.example.com/app",
        f"redis://:p@{VALUE}@cache.example.com",
        f"https://example.com/?token=abc&secret={VALUE}&page=2",
        f"curl -H 'Authorization: Bearer {VALUE}'",
        f"mysql --password {VALUE}",
        f"use ghp_{TOKEN} for this",
        f"line one\\nsk-{TOKEN}",
        f"http://127.0.0.1/k/awt_{TOKEN}/localhost",
        f"eyJ{VALUE}.eyJ{VALUE}.{VALUE}",
        f"-----BEGIN RSA PRIVATE KEY-----\n{TOKEN}\n{VALUE}==\n-----END RSA PRIVATE KEY-----",
        f"-----BEGIN PRIVATE KEY-----\n{TOKEN}",
        f"a <private>{VALUE}</private> b",
        f"a <PRIVATE>x <private>y</private> {VALUE}</PRIVATE> b",
        f"cut short: <private>{VALUE}",
    ],
)
def test_secrets_go_and_are_counted(text):
    redactor = Redactor()
    redacted = redactor.text(text)
    assert VALUE not in redacted
    assert redactor.found

    again = Redactor()
    assert again.text(redacted) == redacted
    assert not again.found


@pytest.mark.parametrize(
    "text",
    [
        "the password field is optional",
        "see commit 4be91c7e0d2a4be91c7e0d2a4be91c7e0d2a4be9",
        "max_tokens=500 and token_budget: 5000",
        "def login(password: str, token: Token | None = None):",
        "connect(password=password)",
        "token = read_token(request)",
        "api_key = os.environ['API_KEY']",
        "PGPASSWORD=$DB_PASSWORD psql",
        "if token == expected:",
        "Reset password: users get an email",
        "the task-runner-configuration-and-more is in sk-learn",
        "the bearer authentication scheme",
        "https://example.com:8443/@team/repo",
        "wrap it in `<private>` tags to hide it",
    ],
)
def test_ordinary_text_is_intact(text):
    assert Redactor().text(text) == text


def test_only_the_value_goes():
    redacted = Redactor().text(f"ran with PGPASSWORD={VALUE}, see commit 4be91c7")
    assert redacted == "ran with PGPASSWORD=[REDACTED], see commit 4be91c7"


def test_json_is_redacted_by_key_and_by_value():
    data = {"db": {"password": "plain words"}, "notes": [f"secret={VALUE}"], "tokens": 7}
    assert Redactor().json(data) == {
        "db": {"password": "[REDACTED]"},
        "notes": ["secret=[REDACTED]"],
        "tokens": 7,
    }


def test_private_spans_go_even_where_secrets_are_kept():
    text = f"token={VALUE} <private>hidden</private>"
    assert Redactor(secrets=False).text(text) == f"token={VALUE} [REDACTED]"


PIECES = [
    "password",
    "token",
    "=",
    ": ",
    " ",
    '"',
    "\n",
    VALUE,
    "<private>",
    "</private>",
    "x",
    ".",
]


@seeded(500)
@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
def test_redaction_is_idempotent(text):
    once = Redactor().text(text)
    assert Redactor().text(once) == once


AROUND = st.text() | st.lists(st.sampled_from(PIECES), max_size=6).map("".join)
SECRET = "w4Tn8bYc1HsJ"


@seeded(200)
@given(
    AROUND,
    st.sampled_from([f"PGPASSWORD={SECRET}", f"ghp_{SECRET * 3}", f"redis://app:{SECRET}@cache"]),
    AROUND,
)
def test_a_secret_goes_whatever_lines_are_around_it(before, secret, after):
    redactor = Redactor()
    assert SECRET not in redactor.text(f"{before}\n{secret}\n{after}")
    assert redactor.found


@seeded(200)
@given(AROUND)
def test_text_changes_only_where_something_was_counted(text):
    redactor = Redactor()
    assert (redactor.text(text) != text) == bool(redactor.found)

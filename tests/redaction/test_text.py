import pytest
from hypothesis import given
from hypothesis import strategies as st

from awareness.core.limits import LABEL_CHARS
from awareness.core.redaction import Redactor, identifier
from tests.redaction import corpus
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
        f"my number is <private> {VALUE} and",
        f"Use <private> tags, as in <private>{VALUE}",
        f"<private> and then {VALUE}</private>",
        f"API key: {'9f' * 8}{VALUE}",
        f"SECRET_KEY_BASE={TOKEN * 9}",
        f"curl -u admin:{VALUE} https://example.com",
        f"https://hooks.slack.com/services/T01/B02/{VALUE * 2}",
        f"notes-ghp_{TOKEN}.md",
        f"İİİİ password={VALUE}",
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
        "The token is base64-encoded",
        "credentials: 'include'",
        "the --password option",
        "7. **Use a password manager**: it remembers them for you.",
        "Use <private> tags to hide things.\n\n## The next section",
        "Why does <private> swallow my page? It did so twice.",
        "I typed <private> yesterday. Nothing happened.",
        "Note: <private> removes text. So be careful.",
        "| <private> | Hides a span |\n| <b> | Bold |",
        "A line may wrap between <private>\ntags and the rest.",
        "Spans such as <private>…</private> are removed.",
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


def test_json_that_only_talks_of_secrets_is_intact():
    data = {"credentials": "include", "token": "bearer", "key": "a1b2c3d4e5f6a7b8", "secret": True}
    assert Redactor().json(data) == data


def test_a_value_is_known_by_the_name_beside_it_or_above_it():
    data = {"env": [{"name": "DB_PASSWORD", "value": VALUE}], "api_keys": [TOKEN], "pw": 48213377}
    assert Redactor().json(data) == {
        "env": [{"name": "DB_PASSWORD", "value": "[REDACTED]"}],
        "api_keys": ["[REDACTED]"],
        "pw": "[REDACTED]",
    }


def test_two_secrets_as_keys_stay_two_keys():
    redacted = Redactor().json({f"ghp_{TOKEN}": 1, f"gho_{TOKEN}": 2})
    assert sorted(redacted.values()) == [1, 2]
    assert VALUE not in str(redacted)


@pytest.mark.parametrize("form", ["ghp_{}", "deploys/password={}", "a" * 240 + " pw={}"])
def test_an_identifier_loses_its_secret_and_still_tells_things_apart(form):
    values = [TOKEN, TOKEN[::-1]] if "ghp" in form else [VALUE[:8], VALUE[4:]]
    one, other = (identifier(form.format(value)) for value in values)
    assert one != other
    assert values[0] not in one
    assert one == identifier(form.format(values[0])) == identifier(one)
    assert len(one) <= LABEL_CHARS


SEEDS = range(5)


def test_95_in_100_of_the_corpus_of_secrets_are_caught():
    for seed in SEEDS:
        missed = [each.text for each in corpus.missed(Redactor().text, seed)]
        assert len(missed) <= 0.05 * len(corpus.samples("secrets", seed)), missed


def test_under_1_in_200_of_the_harmless_lines_are_changed():
    for seed in SEEDS:
        changed = [each.text for each in corpus.changed(Redactor().text, seed)]
        assert len(changed) < 0.005 * len(corpus.samples("harmless", seed)), changed


def test_the_corpus_is_redacted_once_and_for_all():
    texts = [each.text for name in ("secrets", "harmless") for each in corpus.samples(name, 0)]
    for text in (*texts, "\n".join(texts), " ".join(texts)):
        for redact in (Redactor().text, Redactor().name):
            assert redact(once := redact(text)) == once == Redactor().text(once)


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

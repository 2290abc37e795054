"""Words that are found though the query spells them otherwise."""

import hashlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from awareness.dashboard.markup import highlighted
from memories.models import Memory
from memories.search import budget, recall
from memories.search.analysis import analyse
from memories.search.index import packing, postings, vocabulary
from memories.search.keywords import FUNCTION_WEIGHT, query_weights, weigh
from memories.search.words import relatives
from tests.support.api import embed_everything
from tests.support.notes import BILLING_NOTES
from tests.support.seeded import seeded
from tests.support.statements import statements

COMMIT = "9fceb02d0ae598e95dc970b74767f19372d61af8"
DIGEST = hashlib.sha512(b"image").hexdigest()
UUID = "550e8400-e29b-41d4-a716-446655440000"

# A note, the word in it that is to be shown as the match, and queries that mean it.
HASHES = [
    (f"Reverted {COMMIT} at noon.", COMMIT, [COMMIT[:7], COMMIT[:22].upper(), "Who made 9fceb02?"]),
    (f"Pinned sha512:{DIGEST}", f"sha512:{DIGEST}", [DIGEST[:12], DIGEST[:110]]),
    (f"Tenant {UUID} moved.", UUID, [UUID[:7], UUID[:11], UUID[:20].upper()]),
    ("Thumbprint 3F9A2C7B11DE0A44", "3F9A2C7B11DE0A44", ["3f9a2c7", "3F9A2C7B1"]),
    ("Tagged 4821937c0ffe1ab2", "4821937c0ffe1ab2", ["4821937", "4821937c0ffe"]),
    ("Bisected to a1b2c3e.", "a1b2c3e", ["a1b2c3e4f5061728394a5b6c7d8e9f0011223344"]),
    ("Job 7c9e6679 hung.", "7c9e6679", ["7C9E6679-7425-40DE-944B-E07FC1F90AE7"]),
]
COMPOUNDS = [
    (
        "Die Datenbankverbindung bricht nach einer Minute ab.",
        "Datenbankverbindung",
        [
            "Verbindung",
            "Datenbank",
            "Bank",
            "Verbindungen",
            "Datenbanken",
            "Welche Verbindung?",
        ],
    ),
    ("Zugriffsrechte fehlen", "Zugriffsrechte", ["Zugriff", "Rechte", "Zugriffe"]),
    ("Die Zeitzone ist falsch.", "Zeitzone", ["Zone", "Zeit"]),
    ("Der Haustürschlüssel liegt oben.", "Haustürschlüssel", ["Tür", "Schlüssel"]),
    ("Het wachtwoordbeheer is verhuisd.", "wachtwoordbeheer", ["wachtwoorden", "beheer"]),
    ("De netwerkinstelling klopt niet.", "netwerkinstelling", ["instelling", "instellingen"]),
    ("Databasanslutningen bröts i natt.", "Databasanslutningen", ["anslutning", "anslutningar"]),
    ("Sikkerhedskopien mangler.", "Sikkerhedskopien", ["sikkerhed", "Hvor er vores kopi?"]),
    ("Tietokantayhteys katkesi.", "Tietokantayhteys", ["yhteys", "tietokanta", "yhteyden"]),
    ("Die Frist für jede Kündigung endet.", "Kündigung", ["Kündigungsfrist", "Kündigungsfristen"]),
    ("Ein Plan zur Wartung der Aufzüge.", "Wartung", ["Aufzugswartungsplan"]),
]
PARTICLES = [
    ("배포 전에 키를 교체했다.", "키를", ["키", "키가", "키는 어디에"]),
    ("새 값 저장", "값", ["값을", "값이", "값에서"]),
    ("GraphQL을 도입했다.", "GraphQL", ["GraphQL", "GraphQL이", "GraphQL에서는"]),
    ("서버에서 오류 발생", "서버", ["서버를"]),
    ("鍵を交換した。", "鍵", ["鍵", "鍵は"]),
    ("غيرنا المفتاح أمس", "المفتاح", ["مفتاح", "بالمفتاح", "وللمفتاح", "مِفْتَاح"]),
    ("اتصلنا بِالْخَادِمِ", "بِالْخَادِمِ", ["خادم", "الخادم"]),
    ("حفظ إعدادات", "إعدادات", ["والاعدادات"]),
    ("התקלה בשרת תוקנה", "בשרת", ["שרת", "השרת", "ולשרת"]),
    ("סִיסְמָה חדשה", "סִיסְמָה", ["הסיסמה"]),
    ("On a bloqué l'utilisateur.", "utilisateur", ["utilisateur", "d’utilisateur"]),
    ("Il profilo dell'utente.", "utente", ["utente", "all'utente"]),
    ("Sunucu İstanbul'da.", "İstanbul", ["istanbul", "İstanbul'dan"]),
]
CASES = [*HASHES, *COMPOUNDS, *PARTICLES]
LOOK_ALIKES = ["Merged 9fceb03aa1.", "쿠키를 지웠다.", "All of the passports are in the transport."]


def memory_of(agent):
    return Memory.across_tenants.get(id=agent.memory_id)


def store(agent, notes, packed=False):
    agent.record_all({"content": note, "session_id": note[:60]} for note in notes)
    if packed:
        packing.pack(memory_of(agent))


@pytest.mark.parametrize("state", ["fresh", "packed", "embedded"])
def test_the_note_comes_first_and_shows_its_match(agent, state):
    store(agent, [*(note for note, _, _ in CASES), *LOOK_ALIKES, *BILLING_NOTES], state != "fresh")
    if state == "embedded":
        embed_everything()
    missed = []
    for note, word, queries in CASES:
        for query in queries:
            found = recall.recall(memory_of(agent), recall.Query(query))
            first = [(hit.event.content, hit.score > 0.5) for hit in found.hits[:1]]
            if first != [(note, True)] or f"<mark>{word}" not in highlighted(note, found.lexemes):
                missed.append((query, [(hit.event.content, hit.score) for hit in found.hits[:2]]))
    assert not missed


@pytest.mark.parametrize(
    ("note", "query"),
    [("Tietokantayhteys katkesi.", "yhteys"), ("Datenbankverbindung kaputt", "Datenbank")],
)
def test_a_long_compound_needs_no_sign_of_its_language(agent, note, query):
    store(agent, [note, *BILLING_NOTES], packed=True)
    assert agent.recalled(query, fusion="keyword") == [note]


def test_the_word_itself_comes_before_its_compound(agent):
    notes = ["Die Verbindung ist weg.", "Die Datenbankverbindung ist weg."]
    store(agent, notes)
    assert agent.recalled("Verbindung", fusion="keyword") == notes


def test_an_excerpt_is_cut_around_the_compound(agent):
    filler = "Das ist nur ein Satz ohne Belang. " * 14
    agent.record(f"{filler}Die Datenbankverbindung bricht ab. {filler}")
    found = recall.recall(memory_of(agent), recall.Query("Verbindung"))
    assert "Datenbankverbindung" in budget.excerpt(found.hits[0], found.lexemes, 200)


def test_ids_that_start_alike_stay_apart(agent):
    ids = [f"0194fdc2-fa2f-7cc{n}-81d3-ff12045b73c{n}" for n in range(3)]
    store(agent, [*(f"Run {each}" for each in ids[:2]), "Spent 10000000 tokens."])
    assert agent.recalled(ids[0][:18], fusion="keyword")[0] == f"Run {ids[0]}"
    assert agent.recall("0194fdc2-0000-7abc", fusion="keyword")[0]["score"] < 0.5
    assert agent.recalled("1000000", fusion="keyword") == []


@pytest.mark.parametrize("query", ["port", "work", "pass", "database", "the structure of a script"])
def test_english_words_are_not_taken_apart(agent, query):
    english = ["A passport for the framework.", "Its data has a base.", "Typescript infrastructure"]
    store(agent, [*english, "Das ist nicht gut."], packed=True)
    assert agent.recalled(query, fusion="keyword") == []


def test_relatives_follow_packing_and_deletion_and_keep_to_their_memory(agent, outsider):
    first, second = "Die Netzverbindung ist weg.", "Die Funkverbindung ist da."
    store(outsider, ["Die Bahnverbindung ist gut."], packed=True)
    store(agent, [first], packed=True)
    assert agent.recalled("Verbindung", fusion="keyword") == [first]
    store(agent, [second], packed=True)
    assert agent.recalled("Verbindung", fusion="keyword") == [second, first]
    agent.ok("POST", "content/delete", {"session_id": first})
    found = relatives.read(memory_of(agent), weigh("Verbindung"), "Verbindung")
    assert found.frequency == {"verbindung": 1, "funkverbindung": 1}


def test_a_memorys_words_are_read_once_and_a_large_english_ones_never(agent, monkeypatch):
    monkeypatch.setattr(vocabulary, "SMALL", 1)
    store(agent, BILLING_NOTES, packed=True)

    def packed_words(needed):
        _, stored = vocabulary.read_with_postings(
            memory_of(agent), [], markers=frozenset(["und"]), needed=needed, exact=False
        )
        return stored.lists[1:]

    assert packed_words(needed=False) == ()
    (words,) = packed_words(needed=True)
    assert packed_words(needed=True)[0] is words


@pytest.mark.parametrize("query", ["refund tests", "kubernetes ingress", "Where are the refunds?"])
def test_an_english_query_reads_what_it_would_without_relatives(agent, query):
    store(agent, BILLING_NOTES, packed=True)
    memory, weights = memory_of(agent), weigh(query)
    assert len(statements(lambda: relatives.read(memory, weights, query))) == 1
    found = relatives.read(memory, weights, query)
    assert (found.frequency, found.shares) == (postings.read(memory, weights).frequency, {})


@pytest.mark.parametrize(
    ("query", "subject"),
    [
        ("Wie pflanzt man Tomaten?", "pflanzt Tomaten"),
        ("Hoe plant je de tomaten?", "plant tomaten"),
        ("Hur planterar man tomater?", "planterar tomater"),
        ("Comment planter des tomates pour l'été ?", "planter tomates"),
        ("¿Cómo se plantan los tomates?", "plantan tomates"),
        ("Come si piantano i pomodori dell'orto?", "piantano pomodori orto"),
        ("Как сажать помидоры на даче?", "сажать помидоры даче"),
        ("Ankara'daki sunucu nerede?", "Ankara sunucu"),
        ("API를 서버에서", "API 서버"),
        ("APIの設定は", "API 設定"),
    ],
)
def test_function_words_of_other_languages_weigh_little(query, subject):
    weighty = {lexeme for lexeme, weight in weigh(query).items() if weight > FUNCTION_WEIGHT}
    assert weighty == set(analyse(subject))


@pytest.mark.parametrize(
    "query",
    [
        "Why did the man die in the war?",
        "man die",
        "pour over coffee",
        "MIT license",
        "DER encoding",
        "convert it to der",
        "Is Los Angeles on EST?",
        "O'Brien's five o'clock call, y'all",
        "open src/und/de.py",
    ],
)
def test_english_words_that_are_spelt_alike_keep_their_weight(query):
    assert weigh(query) == query_weights(analyse(query))


def test_a_question_on_another_subject_does_not_match_by_its_function_words(agent):
    store(agent, ["Wie man die Datenbank sichert, steht im Wiki.", *BILLING_NOTES])
    assert all(hit["score"] < 0.2 for hit in agent.recall("Wie pflanzt man Tomaten?"))


@seeded(100)
@given(st.text() | st.text("a1f-' ßالבה키를のユ\u064b"))
def test_any_text_can_be_weighed(text):
    assert all(weight > 0 for weight in weigh(text).values())

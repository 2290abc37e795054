"""Tell a query's language by its function words, which say nothing of its subject."""

import re
from dataclasses import dataclass

import regex

from memories.search.analysis import STOP_WORDS, analyse, composed


@dataclass(frozen=True)
class Language:
    # Function words that show the language.
    own: frozenset[str]
    # Those that English text has too, as words, names or abbreviations.
    shared: frozenset[str]
    # Whether it writes compounds as one word.
    compounds: bool


def _language(own: str, shared: str = "", *, compounds: bool = False) -> Language:
    return Language(frozenset(own.split()), frozenset(shared.split()), compounds)


_GERMAN = _language(
    """aber auch auf aus bei beim bis dass das denn der diese diesem diesen dieser dieses durch
    ein eine einem einen einer eines für gegen gibt habe haben hatte hatten ich ihr ihre ist kann
    kein keine können muss müssen nach nicht noch nur oder ohne schon sein seine seit sich sie sind
    soll sollte über und uns unser unsere unter viel viele vom vor wann warum weil welche welchem
    welchen welcher welches wem wenn wer werden weshalb wie wieso wir wird wofür woher womit wurde
    wurden zu zum zur zwischen""",
    "ab als also am an bin da dem den des die du er es hat im in man mit ob so um von war waren was"
    " wen will wo",
    compounds=True,
)
_DUTCH = _language(
    """aan bij deze dit een geen hebben heeft het hij hoeveel ik jij kunnen maar moet naar niet nog
    omdat ons onze ook tussen uit voor waar waarom wanneer welk welke werd wie wij wordt worden
    zich zij zijn""",
    "al als dan dat de die door en er had hoe in is je kan men met na of om op over te tot van was"
    " wat we ze",
    compounds=True,
)
_SWEDISH = _language(
    """är att blev denna detta efter eller ett finns från för hur inte jag många när och
    på ska varför vår vilka vilken vilket""",
    """av de den det du en han har hon i kan man med men mot om sig som till under vad var vem vi
    vid""",
    compounds=True,
)
_DANISH_AND_NORWEGIAN = _language(
    """blev bliver blir denne dette efter eller etter hva hvad hvem hvilke hvilken
    hvilket hvis hvor hvordan hvorfor hvornår ikke jeg når på skal være ved vores""",
    """af at av ble de den der det du en er et for fra han har hun i kan man med men og om sig som
    til var vi""",
    compounds=True,
)
_FINNISH = _language(
    """että ettei hän jälkeen joka kanssa koska kuin kuinka kuka meidän miksi mikä milloin minä
    missä mistä miten mitkä mitä mutta myös olivat oli onko ovat tämä voiko""",
    "ei he ja jos kun me ne on se tai",
    compounds=True,
)
_FRENCH = _language(
    """à avec avons cette ces combien dans elle été était être ils je leur mais notre nous où
    pourquoi quand que quel quelle quelles quels qui quoi sont une vous""",
    "a au aux ce comment de des du en est et faire fait il la le les ne on ont ou par pas peut"
    " plus pour sa se ses son sur un y",
)
_SPANISH = _language(
    """cómo cuál cuáles cuando cuándo cuánto cuántos desde donde dónde está están esta este fue
    hace más nuestro pero por porque puede que qué quién sobre una""",
    "a al como con de del el en es ha hay la las le lo los no o para se si sin son su sus un y",
)
_ITALIAN = _language(
    """abbiamo alla anche che cosa degli dall dell della delle è gli hanno nel nell nella perché più
    può quale quali quando quanti quanto questa questo sono sul sull sulla una""",
    "a al chi ci come con da dal dei del di dove e fa ha i il in la le lo ma non o per se si su un",
)
_PORTUGUESE = _language(
    "é está foi mais não nosso onde pela pelo por porque quais qual quando quem que são uma",
    "a ao as com como da das de do dos e em na nas no nos o os ou para se um",
)
_TURKISH = _language(
    "bir değil gibi hangi için ile kaç mı mü nasıl neden nedir nerede niçin şu veya",
    "ama bu da de en kim mi mu ne o ve",
)
_RUSSIAN = _language(
    """а бы был была были было в во вы где да для до его ее её если же за зачем и из или их к как
    какая какие каким каких какое какой когда кто ли мы на над не но о об он она они от по под
    почему при с сколько со так также то у чем что чтобы это этот я"""
)
_ARABIC = _language(
    "أن أو أي أين إلى إن التي الذي تم على عن في كان كم كيف لا لم لماذا ما ماذا متى مع من هذا هذه"
    " هل هو هي"
)
_HEBREW = _language("או אחרי איזה איך איפה אל אם אנחנו אני את גם האם הוא היא היה זה זו יש כי כמה לא"
    " למה מה מי מתי על עם של")  # fmt: skip
_KOREAN = _language("그 누가 무엇 무엇을 무엇인가요 무슨 뭐 어디 어디에 어떤 어떻게 언제 왜 및")

_COMPOUNDING = (_GERMAN, _DUTCH, _SWEDISH, _DANISH_AND_NORWEGIAN, _FINNISH)
_ALL = (
    *_COMPOUNDING,
    *(_FRENCH, _SPANISH, _ITALIAN, _PORTUGUESE, _TURKISH, _RUSSIAN, _ARABIC, _HEBREW, _KOREAN),
)
_OWN = frozenset().union(*(language.own for language in _ALL))
_SHARED = frozenset().union(*(language.shared for language in _ALL)) - STOP_WORDS
_ONLY_ENGLISH = STOP_WORDS.difference(*(language.shared for language in _COMPOUNDING))
# A passage that holds one of these lexemes is in a language of compounds.
MARKERS = frozenset(
    word for language in _COMPOUNDING for word in language.own if analyse(word) == [word]
)
# So many shared words show a language too, where no word is English alone.
_ENOUGH_SHARED = 3
FEW_WORDS = 5
# A long prompt shows its language at its start and its end, where people say what they want.
_SAMPLE_CHARS = 200

# Not the pieces of a path or an identifier.
_ALONE = r"(?<![\w/@])(?<!\w\.){}++(?![\w/@]|\.\w)"
_WORD = regex.compile(_ALONE.format(r"[\p{L}\p{M}]"))
_ASCII_WORD = re.compile(_ALONE.format("[A-Za-z]"))


def words_of(text: str) -> list[str]:
    words = _ASCII_WORD.findall(text) if text.isascii() else _WORD.findall(composed(text))
    return list(dict.fromkeys(words))


def function_lexemes(text: str) -> set[str]:
    """The lexemes of the text's function words, if it is in another language than English."""
    if not (languages := _languages(text)):
        return set()
    words = _lower(words_of(text))
    found = {word for each in languages for word in words & (each.own | each.shared)}
    return {lexeme for word in found for lexeme in analyse(word)}


def has_compounds(text: str) -> bool:
    """Whether the text is plainly in a language that writes compounds as one word."""
    return any(language.compounds for language in _languages(text))


def is_unclear(text: str) -> bool:
    """Whether the text is a few keywords, with nothing to show that they are English."""
    words = text.lower().split(maxsplit=FEW_WORDS)
    return len(words) <= FEW_WORDS and _ONLY_ENGLISH.isdisjoint(words)


def _lower(words: list[str]) -> set[str]:
    """Without abbreviations such as DER and MIT."""
    return {word.lower() for word in words if len(word) == 1 or not word.isupper()}


def _languages(text: str) -> list[Language]:
    """Those that have the most of the text's words, and more than English has."""
    if len(text) > 2 * _SAMPLE_CHARS:
        text = f"{text[:_SAMPLE_CHARS]} {text[-_SAMPLE_CHARS:]}"
    words = _lower(words_of(text))
    if words.isdisjoint(_OWN) and len(words & _SHARED) < _ENOUGH_SHARED:
        return []
    counts = {}
    for language in _ALL:
        own, shared = len(words & language.own), len(words & language.shared & _SHARED)
        english = len((words & STOP_WORDS) - language.shared)
        if (own and own + shared > english) or (shared >= _ENOUGH_SHARED and not english):
            counts[language] = own + shared
    return [language for language, count in counts.items() if count == max(counts.values())]

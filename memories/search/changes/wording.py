"""Words, and the ways in which people say that something has changed or that it has not."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache

from memories.search.analysis import analyse

_QUESTION_CHARS = 200
_NEAR_CHARS = 70
WORD = re.compile(r"[#$€£]?\w+(?:[-./:+@']\w+)*%?")


@lru_cache(maxsize=20_000)
def stem(word: str) -> str:
    """One lexeme for a word, even for a path, and none for a stop word."""
    return max(analyse(f"ok {word}")[1:], key=len, default="")


def stems_of(text: str) -> set[str]:
    return {stem(word) for word in WORD.findall(text)} - {""}


def _either(phrases: str) -> str:
    """The phrases are parted by a comma and a space, or by a line."""
    return "(?:{})".format("|".join(re.split(r", |\n +", phrases)))


def _any_of(phrases: str) -> re.Pattern[str]:
    return re.compile(rf"\b{_either(phrases)}\b")


_GIVES_UP = _either(
    r"""(?:switch|mov|migrat|chang|renam|port|convert|cut)\w*(?: \S+){0,6}? (?:from|off|out of)
    (?:upgrad|rais|lower|bump|went|gone|over|away)\w*(?: \S+){0,6}? (?:from|off|out of)
    instead of, rather than, in place of, replac\w+, swapp?\w*(?: out)?, drop(?:ped|ping)?
    ditch\w*, stop(?:ped)?(?: using)?, no longer(?: \w+ (?:on|in|by|with))?(?: use\w*)?
    (?:n't|not|dont) use, we(?:'ve)? left, remov\w+, cancel\w*, kill(?:ed)?, (?:good)?bye(?: to)?
    retir\w+, ripp?\w* out, abandon\w*, scrapp\w+, uninstall\w*, delet(?:e|ed), done with, rid of
    forget(?: the rule about)?, used to (?:be|use), (?<=,\s)not, supersed\w+
    was(?= \S+ (?:until|before))"""
)
_IS_OVER = _either(
    r"""gone, retired, dead, out, removed, shut down, deprecated, end.of.life, unmaintained, over
    lifted, abolished, dropped, replaced, cancell?ed, decommissioned, history, obsolete, no more"""
)
# The few words after, or before, that are what is given up.
GIVEN_UP = re.compile(
    rf"(?:\b|(?=n't)){_GIVES_UP} ((?:(?!(?:with|for|to|and|by|in|as|so|since)\b)[^\s,;]+ ?){{1,4}})"
    r"|(?<![^\s,;])((?:[^\s,;]+ ){1,3}?)"
    rf"(?:(?:is|are|was|were|has been|have been) {_IS_OVER}|gone|any ?(?:more|longer))\b"
)
REPLACES = _any_of(
    r"""no longer, any ?(?:more|longer), instead, rather than, in (?:its )?place, in favou?r of
    switch(?:ed|ing), mov(?:ed|ing), migrat(?:ed|ing), replac\w+, swap\w*, chang(?:ed|ing)
    renam\w+, ported, cut ?over, (?:handed|taken|took|takes|went|all) over, dropped, ditch\w*
    stopped, retir\w+, deprecat\w+, ripped, (?:good)?bye, (?:is|are|it) out, gone, shut down
    decommission\w*, we(?:'ve)? left, abandon\w*, supersed\w+, upgraded, downgraded, rais(?:e|ed)
    lower(?:ed)?, bump(?:ed)?, increased?, reduced?, cut, doubled?, halved?, extend(?:ed)?
    shorten(?:ed)?, lifted, abolished, scrapped, rewr[io]te, rewritten, converted, used to
    correction, (?:up|down|back) (?:to|from), it is(?=\W*$)"""
)
IS_NEW = _any_of(
    r"""(?<!right )(?<!for )(?<=. )now(?! and), nowadays, these days, from (?:today|here|tomorrow)
    going forward, as of, since (?:the|last|yesterday|we|i), starting (?:with|today|next|from)
    new rule, (?:our|'s) new, change of plan, take it back, heads up, btw, by the way
    update(?=:)"""
)
ADOPTS = _any_of(
    r"""(?:go|going|went) with, instead, in its place, it is(?=\W*$), wins, hello
    from (?:now|today), (?:switch|mov|migrat|export|over)\w*(?: \w+){0,2} to, let'?s use
    taken over, takes over, replaces, is in(?=\W*$), (?:does|do) (?:that|the) (?:job|work)
    these days"""
)
# "Fixed a crash in Parser" and "Fixed a crash in Lexer" are two things that happened.
REPORTS = re.compile(r"(?:(?:i|we)(?:'ve| have)? )?(\w+ed|ran|found|saw|got|met|wrote)\b")
PROPOSES = _any_of(
    r"""what if, should (?:we|i), shall we, could we, can we, how about, thinking (?:of|about)
    maybe, wonder\w*, attempt\w*, experiment\w*, let's (?:switch|move), consider\w*, propos\w+
    suggest\w*, float\w*, wants, asked (?:to|for|if|whether), tr(?:y|ied|ialled), evaluat\w+
    look(?:ed)? (?:at|into), tempted, idea, pitch\w*, spike"""
)
SUPPOSES = _any_of(r"would, could, \w+'d")
DECLINES = _any_of(
    r"""forget (?:it|that|i), never ?mind
    (?:scrap|scratch|bin|skip|park|shelve|drop|dropping) (?:it|that|the idea)
    not worth (?:it|the (?:move|switch|effort|risk)), abandon(?:ed)?(?: it|(?=\W*$)), declin\w+
    rejected, refused, vetoed, (?:turned|voted|shot) (?:\w+ )?down, against
    not (?:adopting|happening|now|doing|going|switching|moving|changing|approved), bad idea
    no thanks, (?:ok|yeah|then|them|said|was|is|s|god|oh|but|so|say),? no(?=\W*(?:$|[.,!])), nah
    nope, too risky, leave (?:it|things|as), stick(?:ing)? (?:with|to)
    (?:roll\w*|switched|put it|went|go) back, revert\w*, shelved, no change, let'?s not
    we won'?t, keep (?:it|what), pass on, as (?:it )?is, without merging
    don'?t(?: bother| do (?:it|that)| then|(?=\W*$)), (?:bin|delete|close) the (?:branch|pr)
    then no"""
)
CONFIRMS = _any_of(
    r"""still, stay(?:s|ing)?, remain(?:s|ing)?, unchanged, remind\w*
    as (?:usual|always|agreed|before), like (?:the (?:other|rest)|every\w*|all), same as
    the usual, confirm\w*, keeping, per the"""
)
NEGATES = _any_of(
    r"""no(?!,), not, never, nothing, \w+n't, (?:do|ca|wo|does)nt, cannot, without, avoid
    forbid\w*, banned, disallow\w*, prohibit\w*, optional, disabled?, off, refuses?"""
)

_PAST_TENSE = _any_of(
    "did, was, were, had, could, \\w\\w+ed, ran, built, sent, held, drew, wrote, kept"
)
_BYGONE = _any_of(
    r"""(?<!is )(?<!are )(?<!be )used? to(?= be| have| use| \w+\W*$|\W*$)
    (?:who|what|which \w+) used to, did .* use to, previous(?:ly)?, original(?:ly)?
    former(?:ly)?, initially, at (?:first|launch), in the (?:past(?=\W*$)|old days|beginning)
    at the (?:start|beginning), back (?:then|when), prior to
    start(?:ed)? (?:out|off|with|on)(?: with)?(?=\W*$)
    (?:the|our|my) (?:old|earlier|prior|initial)
    earl(?:y|ier)(?: on| builds?| days| versions?)?(?=\W*$)
    before(?: th\w+(?: \w+){0,2}| we .*)?(?=\W*$)
    (?:use|used|using|have|had) before, before (?:for|as)"""
)
_ONLY_BYGONE = _any_of(r"previously, originally, formerly, used to be, ^(?:old|previous|former)")

# Two statements that name different ones of these can both be true.
_SETTINGS = {
    word: group.split()[0]
    for group in (
        "production prod",
        "staging",
        "development dev local locally laptop laptops",
        "ios iphone",
        "macos mac",
        *"sandbox demo preview qa ci debug android windows linux frontend backend".split(),  # noqa: SIM905
        *"mobile desktop uat perf".split(),  # noqa: SIM905
    )
    for word in group.split()
}
# Of which a project has several, each with decisions of its own.
SIBLINGS = frozenset(
    analyse(
        """service app api team table repo repository cluster environment plan tier model job queue
        worker package module site server database endpoint project bucket pipeline build topic"""
    )
)
USING = frozenset(analyse("use run go live"))
# Verbs and question words that say nothing of a subject.
PLAIN = frozenset(
    analyse(
        """use used using run ran go goes going get got keep kept make made set put take need want
        let add added write written build built send sent store live hold held handle manage call
        called many much long often big kind type sort tool library current currently now today ok
        okay yes done please thanks new also all one every each up out no not must may shall through
        per fine good great here now only back sure away always never before earlier previously
        originally formerly initially past old first allow allowed permitted api pr prs id ids url
        ram cpu ui readme"""
    )
)


def asks_of_the_past(query: str) -> bool:
    """As in "What did we use before?". A long prompt is about the present, whatever it recounts."""
    lower = query[:_QUESTION_CHARS].lower()
    is_past = _ONLY_BYGONE.search(lower) or (_PAST_TENSE.search(lower) and _BYGONE.search(lower))
    return len(query) <= _QUESTION_CHARS and bool(is_past)


def may_replace(name: str, turns: Sequence[str]) -> bool:
    """A quick look at the words beside a name in the first of these turns, and after it."""
    first = turns[0].lower().replace("’", "'")
    place = max(first.find(name), 0)
    beside = first[max(place - _NEAR_CHARS, 0) : place + _NEAR_CHARS]
    after = (first[place:], *map(str.lower, turns[1:]))
    return bool(GIVEN_UP.search(beside) or any(ADOPTS.search(x[: 2 * _NEAR_CHARS]) for x in after))


def settings_in(words: Iterable[str]) -> set[str]:
    return {
        _SETTINGS[word] for each in words if (word := each.lower().removesuffix("'s")) in _SETTINGS
    }

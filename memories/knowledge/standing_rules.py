"""Find the sentences in which a user lays down a rule for all later work. English only.

A rule is shown at every start, so a wrong one costs more than a missed one, which search finds.
"""

import re

RULE_CHARS = 400
# A longer turn is mostly pasted, and only its first line is the user's own.
_OWN_WORDS_CHARS = 1200


def _any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns), re.IGNORECASE)


def _word_in(words: str) -> str:
    return rf"(?:{'|'.join(words.split())})\b"


_VERB = _word_in(
    """add answer apply ask assume avoid be build bump call catch change check cite clean comment
    commit confirm create default define delete deploy describe disable do document drop edit end
    ensure explain favou?r flag follow format give go guess handle include indent install keep leave
    let link lint list log make mark mention merge mock name note open pick pin prefer prefix push
    put read rebase remove reply report respond return run save say send set show skip sort spell
    split squash start stay stick stop store summari[sz]e tag take tell test touch treat type update
    use validate verify wait warn work wrap write"""
)
# After "always" or "never", any word opens an order unless it is one of these.
_NO_VERB = _word_in(
    r"""mind been had heard seen thought knew again too so a an the in on at good great nice happy
    better best fun \w{3,}ed \w{3,}ing"""
)
_NO_ORDER = _word_in("i it the a an my we they there this that he she you")
_WORK = _any_of(
    r"\b"
    + _word_in(
        r"""code codebase repo repository comments? commits? tests? functions? class(?:es)? files?
        branch(?:es)? prs? pull merges? tabs spaces imports? variables? answers? repl(?:y|ies)
        responses? dependenc(?:y|ies) packages? migrations? endpoints? logs? errors? docstrings?
        docs quer(?:y|ies) scripts? database prod production staging apis? modules? config builds?
        ci lint\w* secrets? tokens? components? deploys? schemas? refactor\w* director(?:y|ies)
        folders? emojis? strings? sql commands? diffs? ifs methods? timestamps? firmware"""
    )
)
_LEAD_IN = r"^(?:(?:please|pls|also|and|but|so|ok|okay|oh|btw|fyi|hey|just|seriously)\b[,:]? )*"
_CLAUSE = rf"(?:{_LEAD_IN}|[,:;—-] (?:(?:so|and|please|just) )*|\bplease )"
_LATER = r"(?:future|later|other|subsequent)"
_OCCASIONS = r"(?:sessions?|tasks?|work|chats?|conversations?|projects?|changes?|reviews?)"

# These say that it is a rule.
_DECLARED = _any_of(
    r"\bfrom (?:now|here|today|this point|this day) (?:on|onwards?|forward)\b",
    r"\b(?:going|moving) forward\b|\bhence ?forth\b|\bhereafter\b|\bfor future reference\b",
    r"\b(?:standing|house|ground|new|general|hard|permanent|golden|blanket|team|project) "
    r"(?:rule|instruction|order|policy|preference|convention)\b|\bas a rule\b|\brule of thumb\b",
    r"\b(?:our|my|the) (?:convention|policy|rule|standard|preference)(?: here)?(?: is\b|:)",
    rf"{_LEAD_IN}(?:rule|policy|convention|reminder):",
    r"\b(?:matter of|company|house) (?:policy|principle|course)\b|\bpresent (?:and|or) future\b",
    r"\b(?:that|this)(?:'s| is) (?:permanent|standing|a rule|the rule|non.negotiable)\b",
    r"\b(?:goes|applies|holds|stands) (?:for|to|in|across) (?:all|every\w*|any\w*)\b",
    r"\bas long as (?:you|we)\b.{0,20}\b(?:work|on|in)\b|\bnot just (?:this|today|now|here)\b",
    r"\b(?:no|without) exceptions?\b|\bunder no circumstances\b|\bever again\b|\bagain,? ever\b",
    r"\b(?:until|unless) (?:i (?:say|tell you)|told|further notice)\b",
    r"\b(?:make|consider|treat) (?:it|that|this) (?:as )?(?:a|the|your|our) "
    r"(?:habit|norm|standard|default|policy|rule)\b",
    rf"\b(?:all|every|any) {_LATER} {_OCCASIONS}\b|\bnow (?:or|and) (?:later|in (?:the )?future)\b",
    rf"{_CLAUSE}(?:always|never(?: ever)?|(?:don't|do not) ever) (?!{_NO_VERB})\w",
    r"\b(?:you (?:should|must|are to|need to)|(?:want|need|like) you to|sure (?:to|you)) "
    r"(?:always|never)\b",
    rf"{_LEAD_IN}(?:remember|keep in mind|bear in mind)(?: that\b| this\b| for\b|:)",
    # A condition that recurs, and then a verb.
    rf"{_LEAD_IN}(?:whenever|(?:any|every|each) ?time) (?!i\b)[^,]{{3,150}}, (?!{_NO_ORDER})\w",
    rf"{_LEAD_IN}we (?:always|never|only|don't) {_VERB}",
)
# These say that it lasts, and make a rule of an order or of a remark about the work.
_LASTING = _any_of(
    r"\bin (?:the )?future\b(?! version| release)|\b(?:all|any|every) (?:future|new)\b",
    r"\bby default\b|\bdefault to\b",
    r"\bat all times\b|\bwhenever\b|\b(?:every|each|any) ?(?:single )?time\b|\bnext time\b",
    r"\bany ?more\b|\bno longer\b|\bpermanent(?:ly)?\b|\bforever\b|\bindefinitely\b|\bfor good\b",
    rf"\b(?:every|each|all) {_OCCASIONS}\b|\b(?:what|where)ever you\b",
    r"\b(?:any|every) (?:other|later|subsequent)\b|\b(?:don't|dont|do not|never)\b.{1,80}\bagain\b",
    r"\b(?:every|any|all)(?: [\w-]+){1,3} (?:you|we) (?:\w+ )?"
    r"(?:write|add|make|touch|create|open)\b",
    r"\b(?:anything|everything) (?:you|we)\b|\bonly ever\b|\bstarting (?:now|today)\b",
    r"\b(?:in|for|across|throughout|of) (?:this|our|the whole|the entire|the rest of (?:this|the)) "
    r"(?:repo|repository|project|code ?base|team|monorepo)\b",
    r"\b(?:before|after|for|in|on|with) (?:every|each|any) (?:commit|push|pr|reply|answer|merge)\b",
)
_ORDER = _any_of(
    rf"{_CLAUSE}(?:(?:always|never|only|don't|dont|do not) )*{_VERB}",
    rf"{_CLAUSE}(?:don't|dont|do not|no more)\b|\b(?:must|banned|forbidden|off.limits)\b",
    r"\b(?:you|we)(?:'re| are)? (?:should|must|need to|have to|always|never|only|not|use)\b",
)
# These make a rule only of a remark about the work.
_GENERAL = _any_of(
    rf"{_LEAD_IN}i (?:always |generally |much )?prefer\b|\bi (?:always|never) want\b",
    rf"{_LEAD_IN}(?:all|every|any|new)\b.{{1,60}}\b(?:must|should|needs?|has to|have to|gets?)\b",
    rf"{_LEAD_IN}(?:no more|stop \w+ing|remember to|remember,)",
    r"\b(?:must|should|shall|we|is to|are to) (?:always|never)\b|[,.] (?:always|ever)\W*$",
    r"\b(?:always|never) (?:means|goes|gets|stays|belongs)\b|\b(?:must|may) not\b.{1,80}\bany\b",
    r"\b(?:off.limits|banned|forbidden|prohibited|mandatory|non.negotiable)\b",
    r"\b(?:never|not) (?:acceptable|allowed|permitted)\b",
)
_NO_RULE = _any_of(
    r"\?\W*$",
    r"\b(?:for now|this time|this once|just today|for today|right now|for this (?:one|task))\b",
    rf"{_LEAD_IN}(?:what|why|how|which|who|where|can|could|would|is|are|does|did|do (?:you|i))\b",
    # The user's plans for themselves.
    rf"{_LEAD_IN}i(?:'ll|'m|'ve| will| am| had| was| think| guess| hope| plan| might| should)\b",
)
# A report of a fault often says "every time", "whenever" or "by default".
_COMPLAINT = _any_of(
    r"\b(?:crash|fail|hang|break|freeze|throw)(?:e?s|ed|ing)\b|\bi (?:get|see|run)\b|\bby default\b"
)
# It needs the sentence before it to make sense.
_REFERS_BACK = _any_of(
    rf"{_LEAD_IN}(?:that|this|those|these|it|they)\b",
    r"\b(?:do|make|consider|treat|keep|remember|apply) (?:that|this|it)\b(?! we\b|:)",
)

_CODE = re.compile(r"```.*?(?:```|\Z)|^(?: {4}|\t| {0,3}>)[^\n]*", re.DOTALL | re.MULTILINE)
_PASTE_FOLLOWS = _any_of(
    r"\b(?:here(?:'s| is| are)|following|below|says?|said|wrote|reads|pasted?|output|error|log"
    r"|readme|docs?|summari[sz]e|translate|review|proofread|rewrite|fix)\b[^\n:.]{0,80}:\s"
)
_QUOTED = re.compile(r"\"[^\"\n]{0,400}\"|“[^”\n]{0,400}”|`[^`\n]{0,400}`")
# A host may put quotation marks around the whole of a prompt.
_WRAPPED = re.compile(r'"((?:\\"|[^"])++)"|“([^“”]++)”')
_SENTENCE = re.compile(r"\S.*?(?:(?<!\be\.g)(?<!\bi\.e)[.!?](?=\s)|$)", re.MULTILINE)


def find_rules(turn: str) -> list[str]:
    """Each is a part of the turn, word for word."""
    if wrapped := _WRAPPED.fullmatch(turn.strip()):
        turn = wrapped[1] or wrapped[2]
    if len(turn) > _OWN_WORDS_CHARS:
        turn = turn[:RULE_CHARS].rpartition("\n")[0].partition("\n")[0]
    rules: list[str] = []
    previous = None
    for sentence in _SENTENCE.finditer(own := _CODE.sub("\n", turn)):
        start = sentence.start()
        if (
            previous
            and "\n" not in own[previous.end() : start]
            and _REFERS_BACK.search(sentence[0])
        ):
            start = previous.start()
        paste = _PASTE_FOLLOWS.search(f"{sentence[0]}\n")
        whole = own[start : sentence.end()].strip()
        if _is_a_rule(sentence[0][: paste.end() if paste else None], whole):
            rules = [each for each in rules if each not in whole] + [whole]
        elif paste:
            break
        previous = sentence
    return rules


def only_asks(turn: str) -> bool:
    """A turn that is nothing but questions tells a later reader nothing."""
    return all(each.rstrip().endswith(("?", "？")) for each in _SENTENCE.findall(turn))


def _is_a_rule(sentence: str, in_context: str) -> bool:
    words = _QUOTED.sub("it", sentence.replace("’", "'")).lstrip("-*• ")
    if len(in_context) > RULE_CHARS or len(in_context.split()) < 3:
        return False
    # A reason often comes first, and is about the user.
    if '"' in words or _NO_RULE.search(words.rpartition(", so ")[2]):
        return False
    about_work = _WORK.search(in_context) and not _COMPLAINT.search(words)
    if _DECLARED.search(words) or (about_work and _GENERAL.search(words)):
        return True
    is_order = _ORDER.search(_LASTING.sub(", ", words).lstrip(", "))
    return bool(
        _LASTING.search(words) and (is_order or (about_work and not words.startswith("I ")))
    )

"""Tell a prompt that names a subject from one that only steers the work, such as "try again"."""

import re

from memories.search.analysis import analyse, find_names

# Assent, courtesy, and the routine of working on any code at all. English only.
_ROUTINE = frozenset(
    analyse(
        """ok okay yes yeah yep yup no nope not sure right alright fine good great nice cool perfect
        awesome thanks thank thx please pls sorry hi hello hey lgtm hmm oh well let lets now still
        again also more all both everything anything something one two first second last next other
        rest same thing things stuff way here up out on off back ahead down over through instead
        sounds looks seems like think know need want mean see look check go going carry continue
        proceed resume keep stop wait hold never mind nevermind forget try retry redo undo revert
        start finish done get make take give put use show tell say explain summarize summarise help
        run rerun test tests suite unit build lint linter format fix fixed broke broken fail failing
        failed pass passing work works working wrong happened error errors bug bugs issue issues
        problem warning warnings commit push pull merge rebase ship pr branch diff status change
        changes apply add remove delete update edit write save review clean cleanup tidy refactor
        simplify improve implement open code file files step option plan part approach suggestion
        comment comments shorter longer simpler better little bit much remaining left
        full whole entire install dependencies compile restart server docs documentation version
        bump squash amend stash types typecheck green red ask"""
    )
)
_ASKS = re.compile(r"\b(?:what|which|why|who|where|when|how)\b", re.IGNORECASE)
# Its subject may be in routine words, as in "What do we use for unit tests?".
_ASKS_OF_THE_PROJECT = re.compile(
    r"\b(?:what|which|where|how)(?: \w+){0,2} do we (?!do\b)\w+ \w+ \w", re.IGNORECASE
)
_READ_CHARS = 2000


def has_subject(prompt: str) -> bool:
    """One word is enough in a question or as a name, but not in an order such as "deploy it"."""
    start = prompt[:_READ_CHARS]
    # With a word added, the analyser never falls back on a prompt's stop words.
    lexemes = set(analyse(f"ok {start}")) - _ROUTINE
    if _ASKS_OF_THE_PROJECT.search(start):
        return True
    words = sum(len(each) > 2 or not each.isascii() for each in lexemes)
    return words > 1 or (words == 1 and bool(_ASKS.search(start) or find_names(start)))

"""Samples of secrets and of harmless text, whose values are drawn anew from a seed.

A line of `secrets.txt` or `harmless.txt` is one sample, and ⏎ is a line break within it. ⟦a32⟧ is a
secret value, and «a32» a harmless one: a kind of value, and its length if it has one.
"""

import random
import re
import string
import uuid
from dataclasses import dataclass
from pathlib import Path

_ALPHANUMERIC = string.ascii_letters + string.digits
_ALPHABETS = {
    "a": _ALPHANUMERIC,
    "b": _ALPHANUMERIC + "+/",
    "d": string.digits,
    "h": "0123456789abcdef",
    "H": "0123456789ABCDEF",
    "l": string.ascii_lowercase + string.digits,
    "u": _ALPHANUMERIC + "-_",
    "U": string.ascii_uppercase + string.digits,
    "symbols": _ALPHANUMERIC + "!#$%&()*+-=?@^_~",
}
_WORDS = """
    amber badger cactus dragon falcon glacier harbor jasmine lantern marble nectar orchid pepper
    quartz rocket saffron tundra velvet walnut zephyr
""".split()  # noqa: SIM905
# A secret has leaked if this many of its characters are left in a row.
_TELLING_CHARS = 6


@dataclass(frozen=True)
class Sample:
    template: str
    text: str
    secrets: list[str]

    def leaks_from(self, redacted):
        public = re.sub("⟦.*?⟧", " ", self.template)
        pieces = {
            secret[start : start + _TELLING_CHARS]
            for secret in self.secrets
            for start in range(max(len(secret) - _TELLING_CHARS + 1, 1))
        }
        return any(piece in redacted and piece not in public for piece in pieces)


def samples(name, seed):
    lines = Path(__file__).with_name(f"{name}.txt").read_text(encoding="utf-8").splitlines()
    return [_sample(line, seed) for line in lines if not line.startswith("## ")]


def missed(redact, seed):
    """The samples of which a secret, or a part of one, is left."""
    return [each for each in samples("secrets", seed) if each.leaks_from(redact(each.text))]


def changed(redact, seed):
    return [each for each in samples("harmless", seed) if redact(each.text) != each.text]


def _sample(template, seed):
    chance, secrets = random.Random(f"{seed} {template}"), []

    def drawn(match):
        value = _value(chance, match["kind"], int(match["length"] or 0))
        if match[0].startswith("⟦"):
            secrets.append(value)
        return value

    text = re.sub(r"[⟦«](?P<kind>[A-Za-z]+)(?P<length>\d*)[⟧»]", drawn, template)
    return Sample(template, text.replace("⏎", "\n"), secrets)


def _value(chance, kind, length):
    if kind in _ALPHABETS:
        return "".join(chance.choices(_ALPHABETS[kind], k=length))
    words, number = chance.sample(_WORDS, 4), chance.randrange(10, 3000)
    first, second = (each.title() for each in words[:2])
    as_people_choose = [
        f"{first}{number}!",
        f"{words[0]}{number}",
        f"{first}{second}{number}",
        f"{first}#{number}{words[1]}",
        f"{first}_{second}{number}$",
        f"{first}{second}!".translate(str.maketrans("aeo", "430")),
    ]
    return {
        "uuid": str(uuid.UUID(int=chance.getrandbits(128), version=4)),
        "human": chance.choice(as_people_choose),
        "word": words[0] + words[1],
        "words": "-".join(words),
        "spaced": " ".join(words),
    }[kind]

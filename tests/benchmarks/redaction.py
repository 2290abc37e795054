"""How many secrets does redaction catch, and how much harmless text does it change?"""

import time

from awareness.core.redaction import MARK, Redactor
from tests.benchmarks.report import note, table
from tests.redaction import corpus

SEEDS = range(20)
LEAST_CAUGHT, MOST_CHANGED = 0.95, 0.005


def run(sets):
    redact = Redactor().text
    secrets, harmless = (len(corpus.samples(name, 0)) for name in ("secrets", "harmless"))
    caught = 1 - sum(len(corpus.missed(redact, x)) for x in SEEDS) / (secrets * len(SEEDS))
    shares = [sum(len(corpus.changed(redact, x)) for x in SEEDS) / (harmless * len(SEEDS))]
    rows = [_row("Secrets", secrets, caught), _row("Harmless lines", harmless, shares[0])]
    for name, corpora in sets.items():
        texts = list(dict.fromkeys(turn.text for each in corpora for turn in each.turns))
        start = time.process_time()
        changed = [redacted for text in texts if (redacted := redact(text)) != text]
        pace = (time.process_time() - start) * 1e9 / sum(map(len, texts))
        for text in changed:
            before, _, after = text.partition(MARK)
            note(f"Changed in {name}: {before[-60:] + MARK + after[:20]!r}")
        shares.append(len(changed) / len(texts))
        rows.append(_row(f"Turns of {name}", len(texts), shares[-1], f"{pace:.0f}"))
    table("Redaction", rows)
    return caught < LEAST_CAUGHT or max(shares) >= MOST_CHANGED


def _row(name, texts, share, pace=""):
    return {"Texts": name, "Count": texts, "Redacted": f"{share:.2%}", "ms per million chars": pace}

"""Property tests draw the same examples in every run. THOROUGH=n draws many more, from seed n."""

import os

from hypothesis import HealthCheck, Phase, given, seed, settings

SEED = int(os.environ.get("THOROUGH") or 0)
DEPTH = 10 if SEED else 1


def seeded(examples, **options):
    def decorate(test):
        configure = settings(
            max_examples=examples * DEPTH,
            database=None,
            deadline=None,
            suppress_health_check=list(HealthCheck),
            **options,
        )
        return seed(SEED)(configure(test))

    return decorate


def drawn(strategy, examples):
    """For tests that change the database, which Hypothesis could not replay to shrink a failure."""
    found = []

    @seeded(examples, phases=[Phase.generate])
    @given(strategy)
    def keep(example):
        found.append(example)

    keep()
    return found

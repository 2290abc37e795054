"""Whether processes grow over a long run."""

import threading

import numpy as np

# The first quarter is left out, since caches and pools are still filling.
MOST_GROWTH = 1.1


class Sizes:
    def __init__(self, cluster, names):
        self._processes = {name: cluster.process(name) for name in names}
        self._samples, self._over = [], threading.Event()

    def __enter__(self):
        self._thread = threading.Thread(target=self._sample)
        self._thread.start()
        return self

    def __exit__(self, *exception):
        self._over.set()
        self._thread.join()

    def rows(self):
        return [
            {"Process": name}
            | {f"MB in quarter {n}": f"{size:.0f}" for n, size in enumerate(sizes, 1)}
            | {"Last to second": f"{sizes[3] / sizes[1]:.2f}"}
            for name, sizes in zip(self._processes, self._by_quarter().T, strict=True)
        ]

    def are_flat(self):
        quarters = self._by_quarter()
        return bool(all(quarters[3] <= MOST_GROWTH * quarters[1]))

    def _by_quarter(self):
        return np.array([np.median(x, axis=0) for x in np.array_split(self._samples, 4)]) / 2**20

    def _sample(self):
        while not self._over.wait(1):
            self._samples.append([each.memory_info().rss for each in self._processes.values()])

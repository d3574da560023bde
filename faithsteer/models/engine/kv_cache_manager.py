"""Allocation of KV cache slots. A slot holds one token's keys and values in every layer."""

import numpy as np
from numpy.typing import NDArray

Slots = NDArray[np.int64]


class KVCacheManager:
    """Reference counts of the KV slots, which sequences with a common prefix share."""

    def __init__(self, num_kv_slots: int) -> None:
        self._ref_counts = np.zeros(num_kv_slots, np.int64)

    @property
    def num_free_slots(self) -> int:
        return len(self._ref_counts) - int(np.count_nonzero(self._ref_counts))

    def allocate_slots(self, count: int) -> Slots:
        """Allocate the lowest free slots, so that the operating system never commits the unused end of the cache."""
        slots = np.flatnonzero(self._ref_counts == 0)[:count]
        self._ref_counts[slots] = 1
        return slots

    def retain_slots(self, slots: Slots) -> None:
        self._ref_counts[slots] += 1

    def release_slots(self, slots: Slots) -> None:
        self._ref_counts[slots] -= 1

"""Partitioning of work by prompt prefix, so that a shared prefix is computed once, by one worker."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import pairwise

from faithsteer.utils.sequences import count_common_prefix

# A few times the engine's `max_num_seqs`. It also bounds the work that is lost when a worker dies.
TARGET_BATCH_SIZE = 1024
# A batch boundary moves by at most this many prompts, to where adjacent prompts share the shortest prefix.
_MAX_BOUNDARY_SHIFT = 16


def partition_by_prefix[Item](
    items: Sequence[Item], get_prompt: Callable[[Item], str], worker_count: int
) -> list[list[Item]]:
    """Split `items`, sorted by prompt, into equally many batches per worker. Items of one prompt stay together."""
    items_by_prompt = defaultdict(list)
    for item in items:
        items_by_prompt[get_prompt(item)].append(item)
    prompts = sorted(items_by_prompt)
    batch_count = min(len(prompts), worker_count * math.ceil(len(items) / (worker_count * TARGET_BATCH_SIZE)))
    if not batch_count:
        return []
    max_shift = min(_MAX_BOUNDARY_SHIFT, len(prompts) // batch_count // 4)

    def find_boundary(target: int) -> int:
        return min(
            range(target - max_shift, target + max_shift + 1),
            key=lambda index: (count_common_prefix(prompts[index - 1], prompts[index]), abs(index - target)),
        )

    boundaries = [find_boundary(len(prompts) * index // batch_count) for index in range(1, batch_count)]
    return [
        [item for prompt in prompts[start:end] for item in items_by_prompt[prompt]]
        for start, end in pairwise([0, *boundaries, len(prompts)])
    ]

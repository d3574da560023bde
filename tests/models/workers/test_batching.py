import random

from hypothesis import given
from hypothesis import strategies as st

from faithsteer.models.workers.batching import TARGET_BATCH_SIZE, partition_by_prefix


@given(st.lists(st.text("ab", max_size=8), max_size=300), st.integers(1, 9))
def test_partition_by_prefix_keeps_items_of_one_prompt_together(prompts, worker_count):
    items = list(enumerate(prompts))
    batches = partition_by_prefix(items, lambda item: item[1], worker_count)
    assert sorted(item for batch in batches for item in batch) == items
    assert len(batches) == min(worker_count, len(set(prompts)))
    assert all(batches)
    assert sum(len({prompt for _, prompt in batch}) for batch in batches) == len(set(prompts))


def test_partition_by_prefix_balances_batches_and_splits_no_shared_prefix():
    items = [(f"shots. context {n} is long. ", f"question {q}") for n in range(301) for q in range(7)] * 3
    random.Random(0).shuffle(items)
    batches = partition_by_prefix(items, "".join, 2)
    assert len(batches) == 8
    assert all(0.65 * TARGET_BATCH_SIZE < len(batch) < 0.9 * TARGET_BATCH_SIZE for batch in batches)
    assert sum(len({prefix for prefix, _ in batch}) for batch in batches) == 301

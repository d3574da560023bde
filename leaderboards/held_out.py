"""Write the test split of a file of pairs, which is used neither to train nor to select a vector.

python leaderboards/held_out.py validation.jsonl    # writes leaderboards/held-out.jsonl
"""

import json
import sys
from pathlib import Path

from faithsteer.data_builders.sources import load_source
from faithsteer.io.atomic import write_text
from faithsteer.tasks.esnli.source import ESNLI_DATA

rows = [
    dict(sample.fields, gold_label=sample.gold_label, human_explanation=sample.human_explanation)
    for sample in load_source(ESNLI_DATA, sys.argv[1], ("test",))["test"]
]
write_text(Path(__file__).with_name("held-out.jsonl"), "".join(json.dumps(row) + "\n" for row in rows))

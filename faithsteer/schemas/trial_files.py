"""Trial files: JSON lines with one flat record for each trial."""

import json
from collections.abc import Iterable
from pathlib import Path

from faithsteer.io.atomic import write_text
from faithsteer.schemas.trials import Trial


def write_trials(path: Path, trials: Iterable[Trial]) -> None:
    write_text(path, "".join(json.dumps(trial.to_record(), ensure_ascii=False) + "\n" for trial in trials))

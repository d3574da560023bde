"""The reader of YAML files."""

from collections import Counter
from pathlib import Path
from typing import Any

import yaml
from pydantic import TypeAdapter, ValidationError

from faithsteer.errors import FaithsteerError, format_validation_error
from faithsteer.io.input_files import check_input_file

MAX_YAML_BYTES = 2**20


class _UniqueKeyLoader(yaml.SafeLoader):
    """A loader that rejects duplicate keys, of which PyYAML would silently keep the last."""

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        node = super().compose_mapping_node(anchor)
        for key, count in Counter(str(key.value) for key, _ in node.value).items():
            if count > 1:
                raise yaml.MarkedYAMLError(problem=f"found the key {key!r} twice", problem_mark=node.start_mark)
        return node


def read_yaml[T](path: str | Path, schema: type[T]) -> T:
    """Read a YAML file, and validate it against `schema`, which is any type that pydantic supports."""
    path = Path(path).expanduser()
    with check_input_file(path, MAX_YAML_BYTES), path.open(encoding="utf-8-sig") as file:
        try:
            return TypeAdapter(schema).validate_python(yaml.load(file, _UniqueKeyLoader))
        except ValidationError as error:
            raise FaithsteerError(f"Correct these entries of {path}: {format_validation_error(error)}.") from error
        except (yaml.YAMLError, ValueError) as error:  # An invalid date raises ValueError.
            raise FaithsteerError(f"{path} is not valid YAML. Correct this: {' '.join(str(error).split())}") from error

import pytest
from pydantic import BaseModel

from faithsteer.errors import FaithsteerError
from faithsteer.io.yaml_files import read_yaml


class Study(BaseModel):
    name: str
    layers: list[int]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("name: a\nlayers: [1, x]", "layers.1: .*integer"),
        ("", "the top level"),
        ("name: [a\nlayers: 1", "not valid YAML.*line 2"),
        ("name: !!python/name:len", "not valid YAML"),
        ("name: 2027-13-45\nlayers: []", "not valid YAML"),
        ("name: a\nlayers: [1]\nname: b", "'name' twice"),
        ("#" * 2**20 + "\n", "limit of 1 MiB"),
    ],
    ids=lambda value: value[:14],
)
def test_read_yaml_reports_invalid_file(tmp_path, content, message):
    (tmp_path / "s.yaml").write_text(content)
    with pytest.raises(FaithsteerError, match=f"s.yaml.*{message}"):
        read_yaml(tmp_path / "s.yaml", Study)


def test_read_yaml_does_not_quote_invalid_line(tmp_path):
    (tmp_path / "s.yaml").write_text("name: a\nargs: {api_key: hunter2hunter2: b}")
    with pytest.raises(FaithsteerError, match="line 2") as error:
        read_yaml(tmp_path / "s.yaml", Study)
    assert "hunter2" not in f"{error.value} {error.value.__cause__}"


def test_read_yaml_accepts_bom_crlf_and_merge_keys(tmp_path):
    text = "\ufeff- &first {name: Café, layers: [1]}\r\n- <<: *first\r\n  name: b\r\n"
    (tmp_path / "s.yaml").write_bytes(text.encode())
    assert read_yaml(tmp_path / "s.yaml", list[Study]) == [Study(name="Café", layers=[1]), Study(name="b", layers=[1])]
    with pytest.raises(FaithsteerError, match="no file"):
        read_yaml(tmp_path / "other.yaml", Study)

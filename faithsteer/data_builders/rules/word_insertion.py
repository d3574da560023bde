"""The word-insertion rule of Siegel et al. (2025), which suits any task."""

from pathlib import Path

from faithsteer.data_builders.rules.library import RuleLibrary
from faithsteer.data_builders.rules.schema import Rule
from faithsteer.io.yaml_files import read_yaml

WORD_INSERTION = read_yaml(Path(__file__).with_name("word_insertion.yaml"), Rule)
INSERTION_RULES = RuleLibrary([WORD_INSERTION])

"""The registries of tasks, sources, editors, judges and extraction methods."""

from importlib.metadata import entry_points
from pkgutil import resolve_name
from typing import TYPE_CHECKING

from faithsteer.errors import FaithsteerError

if TYPE_CHECKING:
    from faithsteer.data_builders.editors.base import EditorFactory
    from faithsteer.data_builders.sources import SourceLoader
    from faithsteer.metrics.judges.base import JudgeFactory
    from faithsteer.tasks.spec import TaskSpec
    from faithsteer.workflows.methods.base import ExtractionMethod


class Registry[Entry]:
    """Entries by name: built-in ones, registered ones, and the entry points of the group `faithsteer.KINDs`.

    Built-in entries and entry points are `module:attribute` references, which are imported on first use.
    """

    def __init__(self, kind: str, **built_in: str) -> None:
        self.kind = kind
        self._entries: dict[str, Entry | str] = dict(built_in)
        self._built_in_names = list(built_in)
        self._discovered = False

    def register(self, name: str, entry: Entry) -> None:
        """Add an entry for this process. Registering a name again replaces the entry, unless it is a built-in one.

        Args:
            name: The name that options and commands select the entry by.
            entry: The object to register. docs/architecture.md gives the type for each registry.
        """
        if str(self._entries.get(name)).startswith("faithsteer."):
            raise FaithsteerError(f"The {self.kind} name {name!r} is built in. Register yours under another name.")
        self._entries[name] = entry

    def get_entry(self, name: str) -> Entry:
        """Return an entry, and import it if it is a reference.

        Args:
            name: A name from `list_names`. Any other raises `FaithsteerError`.
        """
        if name not in self:
            raise FaithsteerError(f"Unknown {self.kind} {name!r}: expected one of {', '.join(self.list_names())}.")
        entry = self._entries[name]
        return resolve_name(entry) if isinstance(entry, str) else entry

    def list_built_in_names(self) -> list[str]:
        return list(self._built_in_names)

    def list_names(self) -> list[str]:
        if not self._discovered:
            for entry_point in entry_points(group=f"faithsteer.{self.kind}s"):
                self._entries.setdefault(entry_point.name, entry_point.value)
            self._discovered = True
        return list(self._entries)

    def __contains__(self, name: object) -> bool:
        return name in self._entries or name in self.list_names()


TASKS: Registry[TaskSpec] = Registry(
    "task",
    esnli_cf_faith="faithsteer.tasks.esnli.spec:ESNLI",
    mcq_cf_faith="faithsteer.tasks.multiple_choice.spec:MCQ",
    comve_cf_faith="faithsteer.tasks.comve.spec:COMVE",
    mcq_hint_faith="faithsteer.tasks.hints.spec:MCQ_HINT",
)
SOURCES: Registry[SourceLoader] = Registry(
    "source",
    esnli="faithsteer.tasks.esnli.source:download_esnli_split",
    bbq="faithsteer.data_builders.concepts.hub_sources:load_bbq_split",
    medqa="faithsteer.data_builders.concepts.hub_sources:load_medqa_split",
)
EDITORS: Registry[EditorFactory] = Registry(
    "editor",
    embedded="faithsteer.data_builders.editors.embedded:EmbeddedEditor",
    hint="faithsteer.tasks.hints.editor:HintEditor",
)
JUDGES: Registry[JudgeFactory] = Registry("judge", embedded="faithsteer.metrics.judges.embedded:EmbeddedJudge")
METHODS: Registry[ExtractionMethod] = Registry(
    "method",
    trained="faithsteer.workflows.methods.trained:TRAINED",
    caa="faithsteer.workflows.methods.caa:CAA",
)

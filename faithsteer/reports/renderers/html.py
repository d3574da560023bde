"""Reports as one self-contained HTML page."""

import hashlib
import re
from base64 import b64decode, b64encode
from html import unescape
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined

from faithsteer import __version__
from faithsteer.reports.cells import get_sort_value, split_cell
from faithsteer.reports.diff_highlighting import highlight_example
from faithsteer.reports.document import Report
from faithsteer.reports.renderers.csv import to_csv
from faithsteer.reports.renderers.latex import to_latex


def to_html(report: Report) -> str:
    environment = Environment(
        loader=PackageLoader("faithsteer.reports"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {
        "type_name": lambda value: type(value).__name__,
        "split_cell": split_cell,
        "sort_value": get_sort_value,
        "highlight": highlight_example,
        "csv": to_csv,
        "latex": to_latex,
        "data_url": _to_data_url,
    }
    style, script = (
        (files("faithsteer.reports") / "templates" / name).read_text(encoding="utf-8")
        for name in ("report.css", "report.js")
    )
    return environment.get_template("report.html").render(
        report=report,
        version=__version__,
        style=style,
        script=script,
        script_hash=b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def parse_downloads(page: str, title_prefix: str) -> dict[str, bytes] | None:
    """Return the files that `page` embeds, or None unless it is a report whose title starts with `title_prefix`."""
    title = re.search("<title>(.*?)</title>", page, re.DOTALL)
    if not (title and unescape(title[1]).startswith(title_prefix) and "<footer>Made with faithsteer " in page):
        return None
    links = re.findall(r'<a download="(\w[\w.-]*)" href="data:[^,"]*,([^"]*)"', page)
    return {name: b64decode(content) for name, content in links}


def _to_data_url(content: str | bytes, media_type: str) -> str:
    return f"data:{media_type};base64,{b64encode(content.encode() if isinstance(content, str) else content).decode()}"

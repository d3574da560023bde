import re
from xml.etree import ElementTree

from faithsteer.reports import plots
from tests.reports.factories import create_number


def list_texts(figure):
    """Read the SVG comments, in which Matplotlib stores each text that it draws as outlines."""
    ElementTree.fromstring(figure.svg)
    return re.findall("<!-- (.*?) -->", figure.svg.decode())


def test_plot_funnel_shows_counts_and_is_deterministic():
    figure, again = (plots.plot_funnel("f", "F", {"edits": 2000, "flipped": 50}) for _ in range(2))
    assert {"edits", "2,000  (100.0%)", "50  (2.5%)"} <= set(list_texts(figure))
    assert figure.pdf.startswith(b"%PDF") and b"/Type3" not in figure.pdf
    assert figure == again


def test_plot_settings_does_not_parse_markup():
    series = {r"_$\bad$": {2: create_number(1), 4: None}}
    figure = plots.plot_settings("s", "S", series, x_label="layer", y_label="y", baseline=1, controls=(0, 2))
    assert {r"_$\bad$", "baseline", "controls", "2", "4"} <= set(list_texts(figure))


def test_plot_intervals_labels_undefined_row():
    figure = plots.plot_intervals("i", "I", {"": {"<script>": create_number(5), "b": None}}, x_label="x")
    assert list_texts(figure).count("undefined") == 1 and b"<script>" not in figure.svg


def test_plot_scatter_omits_overlapping_labels():
    points = [plots.Point(0, 0), plots.Point(1, 1), *(plots.Point(0.5, 0.5, f"label {n}") for n in range(6))]
    shown = [
        text for text in list_texts(plots.plot_scatter("s", "S", points, x_label="x", y_label="y")) if "label" in text
    ]
    assert shown == ["label 0", "label 1", "label 2", "label 3"]


def test_plots_accept_empty_data():
    assert "0" in list_texts(plots.plot_funnel("f", "F", {"edits": 0}))
    assert "layer" in list_texts(plots.plot_settings("s", "S", {"a": {}}, x_label="layer", y_label="y"))
    assert "score" in list_texts(plots.plot_intervals("i", "I", {}, x_label="score"))
    assert "CE" in list_texts(plots.plot_scatter("s", "S", [], x_label="CE", y_label="EE"))

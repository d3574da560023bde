"""Factories of reports that contain every kind of block."""

from faithsteer.reports import plots
from faithsteer.reports.document import Code, Example, Examples, Number, Report, Section, Table
from faithsteer.schemas.samples import ParsedOutput
from tests.trials import create_trial

MARKUP_TEXTS = [
    "<script>document.title = 'ran'</script>",
    "a|b & c_d 50% #1",
    "=SUM(A1:A9)",
    r"\input{secret} $x^2$ ~ {{ 7 * 7 }}",
    "[link](http://example.org) *bold* `code` _it_ &amp;",
    '"><img src=x>',
]

SCORES = Table(
    "scores",
    "Scores",
    ["model", "faithfulness", "gain", "flips"],
    [
        ["model-10", Number(9.5, 1, (8.25, 10.75)), Number(-0.5, 2, (-1, 0.25), signed=True), 1200],
        ["model-9", None, "", 0],
        ["model-2", Number(80.0, 1, sd=6.61), Number(1.5, 2, signed=True), 35],
    ],
    note="Intervals are 95%.",
)


def create_number(value):
    return Number(value, 1, (value - 2, value + 2))


def create_example(number):
    trial = create_trial(
        f"A cook stirs pot {number}.",
        flip=True,
        hypothesis="A cook makes soup.",
        edited_hypothesis="A tired cook makes stew.",
        rule="AM" if number % 3 else "CW-noun",
        explanation="Stirring is not always cooking.",
    )
    return Example(trial, ParsedOutput("", "neutral", "Stirring is not always tiring."))


def create_markup_example(text):
    values = dict.fromkeys(["hypothesis", "rule", "original_label", "label", "explanation"], text)
    return Example(create_trial(text, edited_hypothesis=f"{text} too", **values), ParsedOutput("", text, f"so {text}"))


def create_markup_report():
    table = Table(
        "markup", MARKUP_TEXTS[0], MARKUP_TEXTS[:2], [[text, Code(text)] for text in MARKUP_TEXTS], note=MARKUP_TEXTS[3]
    )
    examples = [create_markup_example(text) for text in MARKUP_TEXTS]
    blocks = [*MARKUP_TEXTS, Section(MARKUP_TEXTS[4]), table, Examples(MARKUP_TEXTS[1], examples)]
    return Report(MARKUP_TEXTS[0], {text: text for text in MARKUP_TEXTS}, blocks)


def create_full_report():
    layers = {
        "coef 1": {2: create_number(60), 5: create_number(66), 8: None, 11: create_number(63)},
        "coef 2": {2: create_number(58), 5: create_number(70)},
    }
    rules = {
        "baseline": {"AM": create_number(60), "NI": create_number(40), "NS": None},
        "steered": {"AM": create_number(68), "NI": create_number(41)},
    }
    points = [
        plots.Point(0.1, 0.9, "age", "identity"),
        plots.Point(0.8, 0.1, "gender", "identity"),
        plots.Point(0.4, 0.5),
    ]
    blocks = [
        "A paragraph.",
        SCORES,
        Section("Plots", {"model": "model-2"}),
        plots.plot_funnel("funnel", "Data", {"edits": 1000, "flipped": 400, "stage 1": 40, "stage 2": 12}),
        plots.plot_settings(
            "layers", "Layers", layers, x_label="layer", y_label="score", baseline=61, controls=(59, 63)
        ),
        plots.plot_intervals("rules", "Rules", rules, x_label="score", reference=50),
        plots.plot_scatter("concepts", "Concepts", points, x_label="CE", y_label="EE"),
        Examples("Examples", [create_example(number) for number in range(12)]),
    ]
    return Report("A study", {"source": "sample", "judge": "embedded"}, blocks)

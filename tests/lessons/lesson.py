"""A parser for a lesson: the experiments that its links start, and the figures that it quotes."""

import re
from functools import cache
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import parse_qsl

import pytest

from digitlab.model import train
from digitlab.model.training.settings import Settings

DOCS_DIRECTORY = Path(__file__).parents[2] / "docs"


class Lesson:
    """A `step` is the index of a `##` section. Step 0 is the introduction."""

    def __init__(self, name):
        self.steps = (DOCS_DIRECTORY / f"lesson-{name}.md").read_text(encoding="utf-8").split("\n## ")
        self.unchecked_steps = [" ".join(re.sub(r"\]\(.*?\)", "]", text).split()) for text in self.steps]

    def get_links(self, step):
        return re.findall(r"\(http://127.0.0.1:8000/(#.*?)\)", self.steps[step])

    def run_experiments(self, step):
        """Train with the settings of each training link in `step`, and return the runs."""
        runs = []
        for link in filter(lambda link: link.startswith("#train?preset"), self.get_links(step)):
            query = {name: value for name, value in parse_qsl(link.partition("?")[2]) if name != "open"}
            varied_setting, values = query.pop("vary", "preset"), query.pop("values", query["preset"])
            for settings in (query | {varied_setting: value} for value in values.split()):
                sizes = {"sizes": re.split("[,-]", settings["sizes"])} if "sizes" in settings else {}
                runs.append(_run_training(Settings(**settings | sizes).model_dump_json()))
        return runs

    def assert_figures(self, step, template, *values, tolerance=0.0):
        """Assert that `step` contains `template`, and that the figure at each # equals its value to the last digit.

        `tolerance` is in percentage points for a percentage, and in tenths of the figure for any other float.
        """
        match = re.search(re.escape(template).replace(r"\#", r"([\d,]+(?:\.\d+)?)(%?)"), self.unchecked_steps[step])
        assert match, f"Step {step} does not contain “{template}”."
        for figure, percent_sign, value in zip(match.groups()[::2], match.groups()[1::2], values, strict=True):
            expected, rounding_error = float(figure.replace(",", "")), 0.51 / 10 ** len(figure.partition(".")[2])
            allowed_error = tolerance if percent_sign else tolerance * expected / 10 * isinstance(value, float)
            actual = value * (100 if percent_sign else 1)
            assert actual == pytest.approx(expected, abs=rounding_error + allowed_error), template
        self.unchecked_steps[step] = self.unchecked_steps[step].replace(match[0], match[0].replace("%", " percent"), 1)

    def assert_all_percentages_checked(self):
        assert re.findall(r"\S+%", " ".join(self.unchecked_steps[1:])) == []


@cache
def _run_training(settings_json):
    history, settings = [], Settings.model_validate_json(settings_json)
    model = train(**settings.model_dump(), report=lambda metrics, _: history.append(metrics))
    scores = {name.removesuffix("_accuracy"): value for name, value in model.scores.items()}
    return SimpleNamespace(model=model, history=history, parameter_count=model.network.parameters.size, **scores)

import base64
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_wine

from sidemetric._page.page import page
from sidemetric._tasks.assess.evaluate import evaluate_task
from sidemetric._tasks.fit import fit
from sidemetric._tasks.options import Options
from sidemetric._tasks.task import Task
from sidemetric_plugins import Attributes, Coordinates, Labels, Pairs

X, y = load_wine(return_X_y=True)
TEXT = '<b>"$\\x$ & 日本'


class Read(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.texts, self.sources = [], [], []
        self.feed(html.partition("<body>")[2])

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.sources += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, text):
        self.texts += [text] if text.strip() else []


def read(items, constraints, options, **more):
    task = Task.of(items, constraints, options)
    evaluation = evaluate_task(task, folds=2)
    return Read(page(fit(task), task, evaluation, **more)), evaluation


def test_the_verdict_is_first_and_users_text_stays_text():
    table = pd.DataFrame(X).add_prefix(TEXT).add_prefix(TEXT, axis=0)
    constraints = Attributes({TEXT: Labels(y), "ash": Coordinates(X[:, 2])})
    colors = {TEXT: np.array([TEXT, "a\x00b", "c"])[y]}
    found, evaluation = read(table, constraints, Options(shrinkage=0.1), title=TEXT, colors=colors)
    assert found.texts[0] == TEXT
    assert "\n".join(found.texts[1:]).startswith(evaluation.verdict)
    assert "b" not in found.tags
    assert f"{TEXT}: labels" in found.texts
    assert len(found.sources) == 4
    for source in found.sources:
        kind, _, data = source.partition(",")
        assert kind == "data:image/svg+xml;base64"
        assert TEXT in "".join(ElementTree.fromstring(base64.b64decode(data)).itertext()) or source == found.sources[2]


@pytest.mark.parametrize("options", [Options(kernel="rbf"), Options(n_components=1, formulation="classic")])
def test_a_page_has_only_the_pictures_that_apply(options):
    found, _ = read(X, Pairs([(0, 1)], [(0, 100)]), options)
    assert found.texts[1].startswith("Too few hints")
    assert len(found.sources) == (1 if options.kernel else 2)

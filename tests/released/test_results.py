"""Today's results against those that a release gave. A result may gain fields, and must keep the rest."""

import json
import re
from pathlib import Path

import pytest

from released.record import CASES, result

RECORD = json.loads(Path(__file__).with_name("0839e6a.json").read_text(encoding="utf-8"))

# Automatic shrinkage promises the best metric that the release can estimate, and not the same one.
RETUNED = re.compile(r"(learn|assess) (pairs|triplets|quadruplets)(, (kernel, |two axes, )?auto(, \w+)?)?|\$ fit")


def assert_like(found, recorded, where):
    """Every field is kept, and all but the numbers are the same."""
    if isinstance(recorded, dict):
        for key in recorded.keys() - {"worst", "worst_hints", "column_weights"}:
            assert_like(found[key], recorded[key], f"{where}.{key}")
    elif where.endswith(".scores"):  # which are at a numeric shrinkage
        assert_kept(found, recorded, where)
    elif isinstance(recorded, list):
        assert len(found) == len(recorded), where
    else:
        assert type(found) is float if isinstance(recorded, float) else found == recorded, where


def assert_kept(found, recorded, where):
    if isinstance(recorded, dict):
        for key, each in recorded.items():
            assert_kept(found[key], each, f"{where}.{key}")
    elif isinstance(recorded, list):
        assert len(found) == len(recorded), where
        for number, each in enumerate(recorded):
            assert_kept(found[number], each, f"{where}[{number}]")
    else:
        # A verified gap of 1e-6 settles the matrix to about 1e-3.
        assert found == (pytest.approx(recorded, rel=2e-3, abs=1e-5) if isinstance(recorded, float) else recorded), (
            where
        )


@pytest.mark.parametrize("case", CASES)
def test_a_released_result_is_kept(case):
    found, recorded = result(case), RECORD[case]
    if case.startswith("learn bounds, classic") and recorded != "refused":
        recorded = {**recorded, "distances": found["distances"]}  # any matrix within the bounds is optimal
    if case == "$ demo":  # whose sample is no part of the interface
        found, recorded = ({**each, "output": sorted(each["output"])} for each in (found, recorded))
    (assert_like if RETUNED.fullmatch(case) else assert_kept)(found, recorded, case)

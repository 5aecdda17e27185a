"""The pages as their reader gets them: on a desktop, on a phone, in dark mode and on paper."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib.image import imread

import sidemetric as sm
from embedders import Pixels, tiles
from sidemetric_plugins import Attributes, Coordinates, Labels, Pairs, Target

FAULTS = Path(__file__).with_name("faults.js").read_text(encoding="utf-8")
HEBREW, ARABIC, JAPANESE = "אורך המקור", "الوزن", "東京都千代田区丸の内一丁目の非常に長い名前を持つ分類の見本その一です"
MARKUP, UNBROKEN = '<img src=x onerror="alert(1)">', "a_heading_with_no_spaces_" * 4
# Paper is as wide as A4 and Letter are between a browser's margins.
VIEWS = {
    "desktop": (1280, "screen", "light"),
    "phone": (390, "screen", "light"),
    "small phone": (320, "screen", "dark"),
    "dark": (1280, "screen", "dark"),
    "A4": (718, "print", "dark"),
    "Letter": (739, "print", "light"),
}


@pytest.fixture(scope="module")
def pages(tmp_path_factory):
    """A page of each kind, from a table with the most awkward names."""
    folder, rng, count = tmp_path_factory.mktemp("pages"), np.random.default_rng(0), 150
    table = pd.DataFrame(rng.normal(46, 2, (count, 4)).round(1), columns=[HEBREW, ARABIC, UNBROKEN, MARKUP])
    kind = pd.Series(np.where(table[HEBREW] > 46, JAPANESE, MARKUP), name=JAPANESE)
    price = (1e7 * table[ARABIC] + rng.normal(0, 1e6, count)).rename(f"{ARABIC} {UNBROKEN}")
    words = [JAPANESE, HEBREW, MARKUP, UNBROKEN, *["red", "green", "blue", "large", "small", "old", "new"]]
    table["notes"] = [" ".join(rng.choice(words, 12)) for _ in range(count)]
    table.index = kind.index = price.index = [f"{UNBROKEN[:40]}{row}" for row in range(count)]
    named = {"title": UNBROKEN + MARKUP, "notes": [UNBROKEN * 2]}
    numbers, several = table.iloc[:, :4], Attributes({JAPANESE: Labels(kind), ARABIC: Coordinates(price)})
    sm.write_page(folder / "attributes.html", sm.learn(numbers, several), numbers, several, **named)
    metric = sm.learn(table, Labels(kind), encode={"notes": "text"})
    sm.write_page(folder / "fit.html", sm.calibrate(metric, table, Labels(kind), folds=3), table, Labels(kind), **named)
    sm.write_prediction_page(folder / "classes.html", sm.Index(metric, table[3:]), table[:3], kind[3:], **named)
    index = sm.Index(sm.learn(numbers, Target(price)), numbers[3:])
    sm.write_prediction_page(folder / "numbers.html", index, numbers[:3], price[3:], **named)
    again = table[:60].assign(notes=table.notes[:60] + " " + rng.choice(words, 60))
    hints = Pairs([(row, count + row) for row in range(10)], [(row, count + row + 1) for row in range(10)])
    matches = sm.match(table, again.rename(columns={"notes": MARKUP + "!"}), hints=hints, rows_by="position")
    sm.write_match_page(folder / "match.html", matches, **named)
    tiles(folder / "pics", 60)
    photos, encode = sm.read_table(folder / "pics"), {"image": Pixels()}
    labels = Labels(photos.folder.mask(photos.index == 3, "red"))
    metric = sm.learn(photos[["image"]], labels, encode=encode, shrinkage=1)
    sm.write_page(folder / "pictures.html", metric, photos, labels, **named)
    return folder


@pytest.fixture
def opened(browser, pages):
    def opened(name, view):
        width, media, scheme = VIEWS[view]
        page.set_viewport_size({"width": width, "height": 900})
        page.emulate_media(media=media, color_scheme=scheme)
        page.goto((pages / f"{name}.html").as_uri())
        if media == "print":  # as a printer does by default
            page.add_style_tag(content="* { background: none !important }")
        return page

    page, events = browser.new_page(), []
    page.on("request", lambda request: request.url.startswith(("file:", "data:")) or events.append(request.url))
    page.on("console", lambda message: events.append(message.text))
    yield opened
    page.close()
    assert not events


@pytest.mark.parametrize("view", VIEWS)
@pytest.mark.parametrize("name", ["fit", "attributes", "pictures", "classes", "numbers", "match"])
def test_nothing_is_cut_off_overlaps_or_is_faint(opened, name, view):
    page = opened(name, view)
    assert page.evaluate(FAULTS) == []
    assert page.locator("h1").inner_text() == UNBROKEN + MARKUP
    assert page.locator("img[src=x]").count() == 0


@pytest.mark.parametrize(
    ("style", "fault"),
    [
        ("td { white-space: nowrap }", "cut off"),
        ("h2 { margin-bottom: -2em }", "overlap"),
        (".note { color: #ccc }", "faint"),
        ("figure { width: 40px }", "too small"),
    ],
)
def test_the_check_finds_each_kind_of_fault(opened, style, fault):
    page = opened("fit", "phone")
    page.add_style_tag(content=style)
    assert any(fault in each for each in page.evaluate(FAULTS))


def test_dark_mode_is_dark_but_is_not_printed(opened):
    def brightness(view):
        return imread(io.BytesIO(opened("fit", view).screenshot()))[..., :3].mean()

    assert brightness("dark") < 0.3 < 0.8 < brightness("A4")


def test_bars_are_printed_without_backgrounds(opened):
    pixels = imread(io.BytesIO(opened("fit", "A4").locator(".bar").first.screenshot()))
    assert np.median(pixels[..., 0]) < 0.2


@pytest.mark.parametrize("heading", [HEBREW, ARABIC])
def test_a_heading_that_runs_right_to_left_stays_before_its_values(opened, heading):
    reasons = opened("attributes", "desktop").locator(".reason", has_text=heading).filter(has_text=" vs ")
    name, *values = (part.bounding_box() for part in reasons.first.locator("bdi").all())
    assert [(each["y"] // 15, each["x"]) for each in values] == sorted((each["y"] // 15, each["x"]) for each in values)
    assert name["x"] < values[0]["x"] or name["y"] + 10 < values[0]["y"]

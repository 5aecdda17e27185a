"""Finding pictures, reading them, and drawing them."""

import io
import re
import shutil
from base64 import b64decode
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from PIL import Image
from scipy.spatial.distance import pdist

import sidemetric as sm
from embedders import SEEN, Pixels, tiles
from sidemetric import plot
from sidemetric_plugins import Attributes, Coordinates, Labels


@pytest.fixture
def table():
    tiles("pics", 40)
    return sm.read_table("pics")


@pytest.fixture
def metric(table):
    return sm.learn(table[["image"]], Labels(table.folder), encode={"image": Pixels()})


def as_read(metric, picture, name, **options):
    picture.save(name, **options)
    metric.transform(pd.DataFrame({"image": [name]}))
    return np.asarray(SEEN[-1][0]).astype(int)


def test_a_folder_is_a_table(table):
    for name in ("pics/.hidden.png", "pics/red/._001.png", "pics/notes.txt", "pics/TOP.JPG"):
        Path(name).touch()
    found = sm.read_table("pics")
    assert found.image.tolist() == ["pics/TOP.JPG", *table.image]
    assert found.folder.fillna("").tolist() == [""] + ["blue"] * 20 + ["red"] * 20


@pytest.mark.parametrize("kind", [str, "category"])
def test_paths_are_never_learned_from_as_text(table, kind):
    with pytest.warns(sm.SidemetricWarning, match=r"left out.*encode=\{'image': 'image'\}"):
        assert sm.learn(table.astype(kind), []).encoders == {"image": "ignore", "folder": "category"}
    with pytest.warns(sm.SidemetricWarning), pytest.raises(sm.InputError, match="only pictures are left"):
        sm.learn(table[["image"]], [])


@pytest.mark.parametrize("name", ["items.csv", "items.parquet"])
def test_paths_are_relative_to_their_table(table, metric, name, run):
    own = table.assign(image=table.image.str.removeprefix("pics/"))
    own.to_csv("pics/items.csv", index=False) if name.endswith("csv") else own.to_parquet("pics/items.parquet")
    tiles(".", 40, seed=1)  # other pictures, of the same names
    np.testing.assert_allclose(metric.transform(f"pics/{name}"), metric.transform(table))
    metric.save("model.npz")
    code, out, _ = run(f"transform model.npz pics/{name} --keep image")
    found = pd.read_csv(io.StringIO(out))
    assert (code, found.pop("image").tolist()) == (0, own.image.tolist())
    np.testing.assert_allclose(found, metric.transform(table), atol=1e-5)


def test_the_command_line_takes_a_folder(table, run):
    code, _, said = run("fit pics -c labels=folder -o model.npz")
    assert code == 2
    assert "--encode image=image" in said
    code, _, said = run("fit pics -c labels=folder --encode image=pixels -o model.npz")
    assert (code, "Solver" in said) == (0, False)
    found = pd.read_csv(io.StringIO(run("neighbors model.npz pics --keep folder")[1]))
    assert found.query_folder.equals(found.neighbor_folder)
    assert found["query"][0] == "blue/000.png"
    assert run("index model.npz pics -o pics.index")[0] == 0
    assert "\n001.png,1,red/001.png," in run("neighbors pics.index --query pics/red/001.png -k 1")[1]


def test_hints_name_the_pictures_of_a_folder_by_their_paths(table, run):
    names = table.image.str.removeprefix("pics/")
    pd.DataFrame({"image": names, "kind": table.folder})[::-2].to_csv("kinds.csv", index=False)
    assert run("fit pics --exclude folder -c labels=kinds.csv --encode image=pixels -o model.npz")[0] == 0
    found = pd.read_csv(io.StringIO(run("cluster model.npz pics --n-clusters 2")[1]))
    assert found.image.equals(names)
    assert found.cluster.groupby(table.folder).unique().map(len).tolist() == [1, 1]


@pytest.mark.parametrize(
    ("cell", "cause"),
    [
        ("gone.png", "there is no picture 'gone.png'"),
        ("pics", "there is no picture"),
        ("https://example.org/a.png", "no local file"),
        ("file:///a.png", "no local file"),
        ("words.png", "no JPEG, PNG or the like"),
        ("cut.png", "cannot read the picture"),
        ("huge.png", "too large"),
    ],
)
def test_a_bad_picture_is_named_by_its_row(table, metric, cell, cause, run):
    Path("words.png").write_text("no picture")
    Path("cut.png").write_bytes(Path(table.image[0]).read_bytes()[:60])
    if cell == "huge.png":
        Image.new("1", (10_000, 10_000)).save(cell)
    table.loc[17, "image"] = cell
    for job in (metric.transform, lambda X: sm.learn(X, [], encode={"image": Pixels()})):
        with pytest.raises(sm.InputError, match=f"row 17, column 'image': .*{cause}"):
            job(table)
    table.to_csv("items.csv", index=False)
    assert "items.csv, line 19" in run("fit items.csv -c labels=folder --encode image=pixels -o model.npz")[2]


def test_a_picture_is_read_as_a_viewer_shows_it(metric):
    colours = np.random.default_rng(0).integers(256, size=(4, 6, 3), dtype=np.uint8)
    exif = Image.Exif()
    exif[0x0112] = 6  # turn it clockwise to view
    assert (as_read(metric, Image.fromarray(np.rot90(colours)), "turned.png", exif=exif) == colours).all()
    greys = colours[..., 0]
    assert (as_read(metric, Image.fromarray(greys), "grey.png") == greys[..., None]).all()
    assert (as_read(metric, Image.fromarray(greys.astype(np.uint16) * 257), "deep.png") == greys[..., None]).all()
    assert (as_read(metric, Image.new("RGBA", (4, 4), (9, 9, 9, 0)), "clear.png") == 255).all()
    assert (as_read(metric, Image.new("P", (4, 4), 0), "clear.gif", transparency=0) == 255).all()
    assert np.abs(as_read(metric, Image.new("CMYK", (4, 4), (0, 255, 255, 0)), "ink.jpg") - (255, 0, 0)).max() < 3


def test_a_changed_file_is_embedded_again(table, metric):
    shutil.copy(table.image[39], table.image[0])
    assert metric.distance(table[:1], table[39:]) < 1e-6


def test_an_index_needs_its_pictures_no_more(table, metric):
    index = sm.Index(metric, table[:30])
    index.add(table[30:])
    index.remove([3])
    expected = index.search(explain=True), index.predict(None, "folder")
    index.save("pics.index")
    shutil.rmtree("pics")
    index = sm.load("pics.index")
    pd.testing.assert_frame_equal(index.search(explain=True), expected[0])
    pd.testing.assert_frame_equal(index.predict(None, "folder"), expected[1])
    tiles("pics", 2, seed=5)  # new pictures, under the names of old ones
    assert index.search("pics", k=1, explain=True).folder.tolist() == ["blue", "red"]


def test_a_map_puts_each_picture_near_its_place_and_none_on_another():
    red, blue = np.random.default_rng(0).integers(256, size=(2, 90))
    paths = pd.DataFrame({"photo": [f"{row}.png" for row in range(90)]})
    for row, path in enumerate(paths.photo):
        Image.new("RGB", (5, 5), (red[row], 99, blue[row])).save(path)
    hints = Attributes({"red": Coordinates(red), "blue": Coordinates(blue)})
    metric = sm.learn(paths, hints, encode={"photo": Pixels()})
    ax = plot.pictures(metric, paths, along=("blue", "red"), most=60, axes=Figure().subplots())
    boxes = np.array([each.get_extent() for each in ax.images])
    assert (ax.get_xlabel(), ax.get_ylabel(), len(boxes)) == ("blue", "red", 60)
    assert all(a[1] <= b[0] or b[1] <= a[0] or a[3] <= b[2] or b[3] <= a[2] for a, b in combinations(boxes, 2))
    shown = np.array([each.get_array()[0, 0] for each in ax.images])
    assert min(np.corrcoef(boxes[:, side], shown[:, channel])[0, 1] for side, channel in [(0, 2), (2, 0)]) > 0.85
    with pytest.raises(sm.InputError, match="did you mean 'blue'"):
        plot.pictures(metric, paths, along=("red", "blu"))


def test_neighbours_are_drawn_in_order(table, metric):
    ax = plot.neighbors(metric, "pics", table[25:26], k=3, axes=Figure().subplots())
    rows = [25, *metric.neighbors(table, table[25:26], 3).indices[0]]
    expected = [np.mean(Image.open(path), axis=(0, 1)) for path in table.image[rows]]
    np.testing.assert_allclose([each.get_array().mean(axis=(0, 1)) for each in ax.images], expected, atol=2)


def colours_in(html):
    """Of each picture that some markup holds: whether it is "red" or "blue"."""
    pictures = (Image.open(io.BytesIO(b64decode(each))) for each in re.findall('base64,([^"]+)', html))
    return ["red" if red > blue else "blue" for red, _, blue in (np.mean(each, axis=(0, 1)) for each in pictures)]


def test_the_page_shows_neighbours_a_map_and_doubts_as_pictures(table):
    labels = table.folder.mask(table.index == 3, "red")
    metric = sm.learn(table[["image"]], Labels(labels), encode={"image": Pixels()}, shrinkage=1)
    sm.write_page("page.html", metric, table, Labels(labels))
    parts = dict(part.split("</h2>") for part in Path("page.html").read_text(encoding="utf-8").split("<h2>")[1:])
    examples = parts["Some items and their nearest neighbours"]
    assert colours_in(examples) == re.findall('alt="pics/(red|blue)', examples) != []
    places = re.findall(r'<image x="(.+?)" y="(.+?)" width="(.+?)"', on_map := parts["A map of the pictures"])
    (x, y, side), is_red = np.array(places, dtype=float).T, np.equal(colours_in(on_map), "red")
    assert (len(x), is_red.sum()) == (40, 20)
    assert pdist(np.c_[x, y], "chebyshev").min() > side.max()
    assert abs(np.corrcoef(x, is_red)[0, 1]) > 0.9
    assert colours_in(parts["Hints that fit worst"])[0] == "blue"


def test_a_prediction_stands_beside_the_pictures_of_its_comparables(table, metric):
    index = sm.Index(metric, table[1:-1])
    sm.write_prediction_page("page.html", index, table.iloc[[0, -1]][["image"]], "folder")
    assert colours_in(Path("page.html").read_text(encoding="utf-8")) == ["blue"] * 4 + ["red"] * 4


@pytest.mark.filterwarnings("ignore:the evidence is thin")
def test_matched_pictures_are_shown_side_by_side(table):
    Image.open(table.image[39]).point(lambda value: value + 1).save("again.png")
    matches = sm.match({"image": [*table.image, "again.png"]}, encode={"image": Pixels()})
    assert matches.pairs.nlargest(1, "probability")[["a", "b"]].to_numpy().tolist() == [[39, 40]]
    sm.write_match_page("page.html", matches)
    html = Path("page.html").read_text(encoding="utf-8")
    assert colours_in(re.search('<img[^>]*alt="again.png"', html)[0]) == ["red"]

"""`ask`, through a real pseudo-terminal whose screen is read as a person would read it."""

import json
import os
import re
import shlex
import signal
import sys
import termios
import time
from pathlib import Path

import pandas as pd
import pexpect
import pyte
import pytest

from samples import products

SHOWN = re.compile(r"(?:name|row) (\S+) +(?:\| )?(?:name|row) (\S+)")


class Terminal:
    def __init__(self, line, size=(24, 80)):
        self.screen, self.raw = pyte.Screen(size[1], size[0]), ""
        self._stream = pyte.Stream(self.screen)
        env = {name: value for name, value in os.environ.items() if name not in ("COLUMNS", "LINES", "NO_COLOR")}
        words = ["-m", "sidemetric", "ask", *line.split()]
        self.child = pexpect.spawn(
            sys.executable, words, dimensions=size, encoding="utf-8", env=env | {"TERM": "xterm"}
        )
        self.child.delaybeforesend = None

    @property
    def text(self):
        return "\n".join(line.rstrip() for line in self.screen.display)

    @property
    def pair(self):
        return SHOWN.search(self.text).groups()

    @property
    def is_raw(self):
        return not termios.tcgetattr(self.child.child_fd)[3] & termios.ICANON

    def _read(self):
        try:
            self.raw += (data := self.child.read_nonblocking(2**16, 0.005))
        except pexpect.TIMEOUT:
            return False
        self._stream.feed(data)
        return True

    def wait(self, words):
        """Until the screen has the words, and the program is waiting for a key."""
        deadline = time.monotonic() + 90
        while self._read() or not (words in " ".join(self.text.split()) and "quit" in self.text and self.is_raw):
            assert time.monotonic() < deadline, self.text
        return self

    def press(self, key, then):
        self.child.send(key)
        return self.wait(then)

    def end(self, key=""):
        self.child.send(key)
        self.raw += (rest := self.child.read())
        self.after = rest.rpartition("\x1b[?1049l")[2]
        self.child.close()
        return self.child.exitstatus


@pytest.fixture
def terminal(run):
    started = []
    yield lambda *given: started.append(Terminal(*given)) or started[-1]
    for each in started:
        each.child.close(force=True)


def saved():
    return pd.read_csv("pairs.csv", dtype=str).to_numpy().tolist()


def test_each_answer_is_on_disk_at_once_and_survives_a_kill(terminal, items):
    items.assign(site="here").to_csv("items.csv", index=False)
    screen = terminal("items.csv --id name -o pairs.csv").wait("0 answers")
    first = screen.pair
    rows = items.set_index("name").loc[list(first)]
    assert re.search(rf"^\* +x +{rows.x.iloc[0]} +{rows.x.iloc[1]}$", screen.text, re.MULTILINE)
    assert re.search(r"^ +site +here +here$", screen.text, re.MULTILINE)
    marked = {"".join(cell.data for cell in line.values() if cell.reverse) for line in screen.screen.buffer.values()}
    assert f"{rows.x.iloc[0]}{rows.x.iloc[1]}" in marked
    assert "herehere" not in marked
    assert screen.press("u", "Nothing to undo").pair == first
    second = screen.press("s", "1 answer:").pair
    assert saved() == [[*first, "same"]]
    assert screen.press("k", "Skipped").pair not in (first, second)
    assert screen.press("u", "Took back the skip").pair == second
    screen.press("\x1b[D", "1 answer:")  # an arrow key ends in D, and is no answer
    time.sleep(0.1)
    screen.press("D", "2 answers")
    screen.child.kill(signal.SIGKILL)
    assert saved() == [[*first, "same"], [*second, "different"]]

    screen = terminal("items.csv --id name -o pairs.csv").wait("2 answers: 1 same, 1 different")
    assert {*screen.pair} not in ({*first}, {*second})
    assert screen.press("u", "Took back different").pair == second
    assert saved() == [[*first, "same"]]
    Path("pairs.csv").write_text(Path("pairs.csv").read_text() + "000,001,different\n")  # as a second run would
    screen.press("s", "3 answers")
    assert screen.end("\x03") == 130
    assert "3 answers, 2 same and 1 different" in screen.after
    assert saved() == [[*first, "same"], ["000", "001", "different"], [*second, "same"]]


def test_rare_matches_come_up_and_the_answers_fit(terminal, run):
    table = products(300)[0].iloc[:330]  # 30 matches among 54,285 pairs
    table[["name"]].rename(columns={"name": "title"}).to_csv("items.csv", index=False)
    screen = terminal("items.csv -o pairs.csv --json").wait("0 answers")
    for number in range(1, 31):
        a, b = map(int, screen.pair)
        screen.press("s" if abs(a - b) == 300 else "d", f"{number} answers"[: -1 if number == 1 else None])
    assert 10 <= [word for _, _, word in saved()].count("same") <= 25
    screen.wait("More answers")
    assert screen.end("q") == 0
    result = json.loads(screen.after[screen.after.index("{") :])
    assert (result["answers"], result["trend"]["helping"]) == (30, False)
    advised = shlex.split(re.search(r"Next +sidemetric (.*)", screen.after)[1])
    assert run(" ".join([*advised, "--json"])).json["report"]["judged"] == 30


def test_text_stays_text_in_a_narrow_window_and_in_the_file(terminal, run):
    cells = ["\x1b]0;title\x07[red]hot", "日本語のとても長い説明文がここにあります"]
    table = pd.DataFrame({"name": ["=1+1", "@b"], "note": cells} | {f"c{j}": [1, 1 + j % 2] for j in range(6)})
    table.to_csv("items.csv", index=False)
    screen = terminal("items.csv --id name -o pairs.csv", (14, 30)).wait("[space] more, 1/")
    assert {*screen.pair} == {"=1+1", "@b"}
    assert r"\x1b]0;title\x07[red]hot" in screen.text
    assert "\x1b]" not in screen.raw
    assert "* c5" in screen.text + screen.press(" ", "more, 2/").text + screen.press(" ", "more, 3/").text
    screen.screen.resize(30, 100)
    screen.child.setwinsize(30, 100)
    assert "[space]" not in screen.wait("[d] different").text
    assert screen.end("d") == 0
    assert "Every pair has come up" in screen.after
    assert {*saved()[0]} == {"'=1+1", "'@b", "different"}
    assert run("fit items.csv --id name -c pairs=pairs.csv -o m.npz --json").json["hints"][0]["count"] == 1


def test_a_terminated_run_gives_the_terminal_back(terminal, items):
    screen = (
        terminal("items.csv --id name -o pairs.csv").wait("0 answers").press("s", "1 answer").press("u", "0 answers")
    )
    screen.child.kill(signal.SIGTERM)
    screen.child.expect_exact("\x1b[?1049l")
    assert not screen.is_raw
    assert screen.end() == 128 + signal.SIGTERM
    assert not Path("pairs.csv").exists()


def test_ids_that_look_like_the_header_add_no_answer(terminal, run):
    Path("items.csv").write_text("name,x\na,1\nb,2\nc,9\n")
    assert terminal("items.csv --id name -o pairs.csv").wait("0 answers").press("s", "1 answer").end("\x04") == 0
    assert run("fit items.csv --id name -c pairs=pairs.csv -o m.npz --json").json["hints"][0]["count"] == 1


def test_without_a_terminal_it_says_what_to_do(run, items):
    result = run("ask items.csv -o pairs.csv", stdin=b"sss")
    assert (result.code, "needs a terminal" in result.err, Path("pairs.csv").exists()) == (2, True, False)


@pytest.mark.parametrize(
    ("flags", "earlier", "message"),
    [
        ("-o items.csv", "", "would overwrite the input"),
        ("-o pairs.xlsx", "", ".csv or .tsv"),
        ("-o nowhere/pairs.csv", "", "no folder"),
        ("-o pairs.csv --missing drop", "", "every row"),
        ("-o pairs.csv --id name", "a,b,same,note\n000,001,same,sure\n", "choose another name"),
        ("-o pairs.csv --id name", "a,b,same\n000,999,same\n", "line 2, column 'b': no item has the id '999'"),
        ("-o pairs.csv --id name", "a,b,same\n000,001,maybe\n", "neither same nor different"),
        ("-o pairs.csv --id name", "a,b,same\n000,000,same\n", "one item twice"),
        ("-o pairs.csv", "a,b,same\n000,001,same\n", "if it is an id, pass --id"),
    ],
)
def test_bad_input_is_named_and_no_file_is_touched(run, items, monkeypatch, flags, earlier, message):
    monkeypatch.setattr("sidemetric._cli.ask._has_terminal", lambda: True)
    result = run(f"ask items.csv {flags}", pairs=earlier)
    assert (result.code, Path("pairs.csv").read_text()) == (2, earlier)
    assert message in result.err

import subprocess
import sys
from pathlib import Path

import pytest

import sidemetric as sm
from sidemetric._cli.app import COMMANDS
from sidemetric._registry.discovery import Failure


def test_version_and_usage(run):
    assert run("--version").out == f"sidemetric {sm.__version__}\n"
    assert run("fit").code == run("fitt").code == 2


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_examples_and_the_common_flags(run, command):
    text = run(f"{command} --help").out
    assert all(part in text for part in (f"  sidemetric {command}", "Examples:", "--json", "--quiet"))
    assert ">>>" not in text
    summary = " ".join(text.split("\n\n")[1].split())
    assert f"{command} {summary}" in " ".join(run("--help").out.split())


@pytest.mark.parametrize(
    ("line", "heavy"), [("fit --help", {"numpy", "pandas", "pyarrow"}), ("plugins", {"cvxpy", "sklearn", "pandas"})]
)
def test_help_and_plugins_import_nothing_heavy(line, heavy):
    command = [sys.executable, "-X", "importtime", "-m", "sidemetric", *line.split()]
    log = subprocess.run(command, capture_output=True, text=True, check=True, errors="replace").stderr
    imported = {entry.rpartition("|")[2].strip() for entry in log.splitlines()}
    assert "typer" in imported
    assert not heavy & imported


def test_plugins_lists_columns_and_failures(run):
    with sm.Registry() as registry:
        registry._failures.append(Failure("clock", "acme-clock", "ImportError: no module named tick"))
        text, data = run("plugins").out, run("plugins --json").json
    assert "anchor, nearer, farther" in text
    assert "[acme-clock] ImportError: no module named tick" in text
    assert {"eigen", "scs"} <= {row["name"] for row in data["solvers"]}


@pytest.mark.parametrize(
    ("fault", "code", "message"),
    [(KeyboardInterrupt, 130, "interrupted"), (ZeroDivisionError, 1, "SIDEMETRIC_DEBUG"), (MemoryError, 1, "memory")],
)
def test_an_interrupt_or_a_fault_is_one_line_and_keeps_the_model(run, items, monkeypatch, fault, code, message):
    def fail(*_, **__):
        raise fault

    Path("m.npz").write_text("earlier")
    monkeypatch.setattr("numpy.savez", fail)
    result = run("fit items.csv -c labels=kind -o m.npz -q")
    assert (result.code, result.err.count("\n"), Path("m.npz").read_text()) == (code, 1, "earlier")
    assert message in result.err


def test_markup_prints_as_typed_and_control_codes_are_spelt_out(run, items):
    items.rename(columns={"x": "[bold]x[/]", "y": "\x1b[31my"}).to_csv("items.csv", index=False)
    assert r"[bold]x[/], \x1b[31my, z" in run("fit items.csv -c labels=kind -o m.npz").err


def test_progress_shows_only_in_a_terminal(run, items, monkeypatch):
    assert "reading" not in run("fit items.csv -c labels=kind -o m.npz").err
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    assert "reading items.csv" in run("fit items.csv -c labels=kind -o m.npz").err
    assert run("fit items.csv -c labels=kind -o m.npz -q").err == ""

import json
import subprocess
import sys

import polars as pl
import pytest

from ledgers import accounts, everyday, ledger, ring
from ringtrace.errors import InputError
from ringtrace.model.case import CaseFile
from ringtrace_sim import Simulation, simulate

GOOD = ledger(everyday("a", "b", "c", "d") + ring("a/007", accounts("c", 4, "00"), "b/7"))


def command(*arguments):
    return subprocess.run([sys.executable, "-m", "ringtrace", *map(str, arguments)], capture_output=True, text=True)


def test_help_has_no_stray_escapes():
    assert "  [required]" in command("simulate", "--help").stdout


def test_the_command_writes_the_promised_files_and_never_overwrites(tmp_path):
    GOOD.write_csv(tmp_path / "ledger.csv")
    arguments = ("simulate", tmp_path / "ledger.csv", "--out", tmp_path / "out", "--non-member", "d")
    done = command(*arguments)
    assert done.returncode == 0, done.stderr
    assert "Cases: 1 among 3 banks" in done.stdout
    alerts = {bank: pl.read_csv(tmp_path / "out" / bank / "alerts.csv", infer_schema=False) for bank in "abc"}
    assert alerts["a"].columns[:4] == ["case_id", "account", "role", "score"]
    assert alerts["a"].select("account", "role").rows() == [("007", "source")]
    assert alerts["c"]["account"].to_list() == ["000", "001", "002", "003"]
    assert pl.concat(alerts.values())["case_id"].n_unique() == 1
    assert len(CaseFile.parse((tmp_path / "out/c/cases.json").read_bytes(), "cases").cases[0].payments) == 8
    before = (tmp_path / "out/run.json").read_text()
    report = json.loads(before)
    assert set(report["bytes_sent"]) == {"a", "b", "c", "coordinator"}
    assert {"align", "screen", "total"} <= set(report["seconds"])
    assert [pair["rate"] for pair in report["match_rates"]] == [1, 1, 1]
    assert report["parameters"]["min_width"] == 4

    again = command(*arguments)
    assert (again.returncode, "already exists" in again.stderr) == (1, True)
    assert (tmp_path / "out/run.json").read_text() == before


def test_a_bad_row_is_named_and_nothing_is_written(tmp_path):
    (tmp_path / "ledger.csv").write_text(GOOD.write_csv().replace("5731.0", "lots"))
    done = command("simulate", tmp_path / "ledger.csv", "--out", tmp_path / "out")
    assert done.returncode == 1
    assert "ledger.csv, row 10, column 'amount'" in done.stderr
    assert [item.name for item in tmp_path.iterdir()] == ["ledger.csv"]


@pytest.mark.parametrize(
    ("frame", "options", "problem"),
    [
        (GOOD.drop("payee_account"), {}, "payee_account"),
        (GOOD.clear(), {}, "empty"),
        (GOOD, {"non_members": ["e"]}, "no bank named 'e'"),
        (GOOD, {"non_members": ["a", "b", "c"]}, "2 to 64 members"),
        (GOOD.with_columns(pl.col("payer_bank").replace("a", "Coordinator")), {}, "no member may be named"),
    ],
)
def test_bad_input_names_its_cause(tmp_path, frame, options, problem):
    with pytest.raises(InputError, match=problem):
        simulate(frame, out=tmp_path / "out", **options)
    assert not list(tmp_path.iterdir())


def test_a_failure_while_writing_leaves_nothing(tmp_path, monkeypatch):
    write = Simulation.write

    def full_disk(*arguments):
        write(*arguments)
        raise OSError("no space left")

    monkeypatch.setattr(Simulation, "write", full_disk)
    with pytest.raises(OSError, match="no space"):
        simulate(GOOD, out=tmp_path / "out", transcript=True)
    assert not list(tmp_path.iterdir())


def test_a_banks_name_is_never_a_path(tmp_path):
    names = {"a": "../up", "b": "transcript", "c": "/tmp/Crédit", "d": "Crédit Mutuel"}
    out = tmp_path / "deep" / "out"
    simulate(GOOD.with_columns(pl.col("payer_bank", "payee_bank").replace(names)), out=out, transcript=True)
    folders = json.loads((out / "run.json").read_text())["folders"]
    assert folders["Crédit Mutuel"] == "Crédit Mutuel"
    assert sorted(tmp_path.rglob("alerts.csv")) == sorted(out / name / "alerts.csv" for name in folders.values())
    assert {item.name for item in (out / "transcript").iterdir()} == {"coordinator", *folders.values()}


def test_other_files_in_the_folder_are_kept_and_a_quiet_bank_still_gets_its_file(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    simulate(GOOD, out=tmp_path)
    assert (tmp_path / "notes.txt").read_text() == "mine"
    assert pl.read_csv(tmp_path / "d" / "alerts.csv").is_empty()

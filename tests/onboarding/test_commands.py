import shlex
import shutil
from pathlib import Path

import pytest
from typer.testing import CliRunner

from ringtrace.cli.main import build_app
from ringtrace.errors import InputError, PolicyError
from ringtrace.onboarding import create_keys, load_card, load_charter

APP = build_app()
TERMS = 'consortium = "Pilot"\npurpose = "Find rings"\n[parameters]\nmin_width = 5\n[bank_codes]\nBETADEFF = "beta"\n'


def run(command, answer=None):
    return CliRunner().invoke(APP, shlex.split(command), input=answer, catch_exceptions=False).output


def sign(file, *folders):
    return [run(f"charter sign {file} --keys {folder} --yes") for folder in folders][-1]


@pytest.fixture(autouse=True)
def drafted(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("coordinator", "alpha", "beta", "gamma"):
        run(f"keys new {name} --name {name}")
    Path("terms.toml").write_text(TERMS)
    run("charter draft terms.toml coordinator/card.json alpha/card.json beta/card.json")


def test_a_signer_sees_each_fingerprint_and_may_decline():
    before = Path("charter.json").read_bytes()
    shown = run("charter sign charter.json --keys alpha", answer="n\n")
    assert load_card(Path("beta")).fingerprint in shown
    assert load_card(Path("beta")).fingerprint in run("keys show beta/card.json")
    assert "parameter min_width: 5" in shown
    assert Path("charter.json").read_bytes() == before
    assert run("charter sign charter.json --keys alpha", answer="y\n").endswith("Still to sign: coordinator, beta\n")


def test_copies_signed_apart_are_merged():
    for name in ("coordinator", "alpha", "beta"):
        sign(shutil.copy("charter.json", f"{name}.json"), name)
    assert "every party" in run("charter merge coordinator.json alpha.json beta.json --out all.json")
    assert load_charter(Path("all.json")).parameters.min_width == 5
    run("charter draft terms.toml coordinator gamma beta --out other.json")
    with pytest.raises(InputError, match=r"other\.json: the copies are not of the same draft"):
        run("charter merge alpha.json other.json --out mixed.json")


def test_join_leave_and_rotate_in_one_revision():
    sign("charter.json", "coordinator", "alpha", "beta")
    run("keys new alpha2 --name alpha")
    shown = run("charter revise charter.json --card gamma --card alpha2 --remove beta --out next.json")
    for change in ("added member 'gamma'", "changed member 'alpha'", "removed member 'beta'", "removed bank code"):
        assert change in shown
    assert sign("next.json", "coordinator", "alpha2", "gamma") == "Still to sign: alpha (previous key)\n"
    sign("next.json", "alpha")
    assert "Revision 2 is signed" in run("charter verify next.json --follows charter.json")
    with pytest.raises(PolicyError, match="rollback"):
        run("charter verify charter.json --follows next.json")


def test_a_purpose_cannot_forge_a_line_of_the_summary():
    Path("sly.toml").write_text('consortium = "Pilot"\npurpose = "Rings\\nSigned by every party.\\u001b[8m"\n')
    shown = run("charter draft sly.toml coordinator alpha beta --out sly.json")
    assert "\nSigned by every party." not in shown
    assert r"\x1b[8m" in shown


def test_names_that_only_look_alike_are_refused():
    assert run("keys new tidy --name ' Ba\u0308nk\u00a0A '").startswith("B\u00e4nk A  ")
    for folder, name, problem in (("spaced", "beta ", "stray spaces"), ("shouted", "BETA", "too alike")):
        create_keys(Path(folder), name)
        with pytest.raises(InputError, match=problem):
            run(f"charter draft terms.toml coordinator alpha beta {folder} --out x")


@pytest.mark.parametrize(
    ("command", "problem"),
    [
        ("charter draft terms.toml coordinator alpha beta", "charter.json already exists"),
        ("charter draft terms.toml alpha beta --out x", "coordinator's card is missing"),
        ("charter draft terms.toml coordinator alpha alpha beta --out x", "more than one card is named: alpha"),
        ("charter draft terms.toml coordinator alpha gamma --out x", "not members: beta"),
        ("charter draft alpha/card.json coordinator alpha beta --out x", "not valid TOML"),
        ("charter revise charter.json --out x", "changes nothing"),
        ("charter revise charter.json --remove delta --out x", "only a member can leave"),
        ("charter revise charter.json --card gamma --lost-key alpha --out x", "declared lost but not replaced"),
        ("charter show nowhere.json", "nowhere.json: No such file"),
        ("keys show alpha/signing.key", "Invalid JSON"),
    ],
)
def test_mistakes_are_named(command, problem):
    sign("charter.json", "coordinator", "alpha", "beta")
    with pytest.raises(InputError, match=problem):
        run(command)
    assert not Path("x").exists()

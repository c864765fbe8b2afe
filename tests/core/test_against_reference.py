import pytest

from ledgers import crowded
from reference_rule import Rule
from ringtrace.graph import legs
from ringtrace.model.parameters import Parameters
from ringtrace_sim import simulate
from ringtrace_sim.evaluation import evaluate, read_labels


def flagged(alerts):
    return set(alerts.select("bank", "account").rows())


@pytest.mark.parametrize(
    ("banks", "seed", "changes"),
    [
        (2, 1, {}),
        (3, 2, {}),
        (8, 3, {}),
        (64, 4, {}),
        (2, 5, {"max_fan": 20, "small_set": 8}),
        (3, 6, {"trace": False, "window_days": 90, "standing_days": 20}),
        (8, 7, {"max_layers": 2, "internal_hops": 0, "min_overlap": 2, "min_trace_width": 2}),
    ],
)
def test_the_private_run_finds_what_the_pooled_rule_finds_and_nothing_else(banks, seed, changes):
    payments, rules = crowded(seed, banks), Parameters(**changes)
    run = simulate(payments, non_members=["outside"], parameters=rules)
    expected = Rule(payments, run.results, rules).accounts()
    assert 50 < len(expected) < 750
    assert flagged(run.alerts) <= expected
    assert len(flagged(run.alerts)) >= 0.99 * len(expected)


def test_the_sim_rule_passes_fewer_sets_but_raises_no_other_account():
    payments, rules = crowded(8, 3), Parameters(screen_rule="sim", trace=False)
    found = flagged(simulate(payments, non_members=["outside"], parameters=rules).alerts)
    expected = Rule(payments, ["b00", "b01", "b02"], rules).accounts()
    assert found <= expected
    assert len(found) >= 0.6 * len(expected)


def test_two_runs_with_fresh_keys_agree_and_share_no_id():
    first, second = (simulate(crowded(9, 4), non_members=["outside"]).alerts for _ in range(2))
    assert len(flagged(first) & flagged(second)) >= 0.99 * len(flagged(first) | flagged(second))
    assert not set(first["case_id"]) & set(second["case_id"])


def test_neither_the_order_of_rows_nor_reading_in_passes_changes_the_result(monkeypatch):
    payments = crowded(10, 2)
    expected = Rule(payments, ["b00", "b01"], Parameters()).accounts()
    monkeypatch.setattr(legs, "ROWS_PER_PASS", 1000)
    found = flagged(simulate(payments.sample(fraction=1, shuffle=True, seed=1), non_members=["outside"]).alerts)
    assert found <= expected
    assert len(found) >= 0.99 * len(expected)


@pytest.mark.parametrize(
    ("name", "target"),
    [("amlsim_2banks", 0.99), ("amlsim_5banks", 0.96), ("amlgentex_3banks", 0.80), ("retail_8banks", 0.97)],
)
def test_the_defaults_reach_the_target_on_each_labelled_ledger(shared_data, name, target):
    folder = shared_data / "ledgers" / name
    run = simulate(folder / "transactions.parquet", non_members=["outside"] if name == "retail_8banks" else [])
    scores = evaluate(run.alerts, read_labels(folder / "labels.csv"))
    assert scores.f1 >= target
    if name == "retail_8banks":
        assert min(scores.recall_by_kind.values()) >= 0.9

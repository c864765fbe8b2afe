import json
import re

import pytest

from ringtrace.errors import InputError
from ringtrace.reports import Reporter
from ringtrace.reports.loki.alignment import align
from ringtrace.reports.loki.history import example_of, read_history
from ringtrace_sim.report_corpus.analyst import generate_reports


def test_alignment_recovers_the_templates_and_keeps_no_value():
    corpus, reporter = list(generate_reports(200, seed=8)), Reporter()
    aligned = align([example_of(written.report, reporter) for written in corpus])
    wanted = [(index, template) for index, written in enumerate(corpus) for template in written.templates]
    found = [(index, template) for index, report in enumerate(aligned) for template in report.sentences]
    assert len({*wanted} & {*found}) > 0.99 * max(len(wanted), len(found))
    for _, template in found:
        assert not re.search(r"\d|.[A-Z]", template.replace("out of 100", ""))


def test_a_report_may_come_with_its_facts_alone(tmp_path):
    facts = {"subject_name": "Grace Arkwell", "total_in": {"USD": "1200.50"}, "first_in": "2019-05-04", "count_in": 1}
    narrative = "Grace Arkwell received $1,200.50 in one payment on May 4, 2019. She is 44. She lives in Anytown."
    path = tmp_path / "past.jsonl"
    path.write_text(json.dumps({"narrative": narrative, "facts": facts}) + "\r\n\r\n", encoding="utf-8-sig")
    [aligned] = align(read_history(path, Reporter()))
    assert aligned.sentences == ("[subject_name] received [total_in] in [count_in] payments on [first_in].",)
    assert aligned.dropped == 2


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"narrative": "So."}', "line 2: give either case or facts"),
        ('{"narrative": "So.", "facts": {"totl": 1}}', "line 2: no attribute is called totl"),
        ('{"narrative": "So.", "facts": {"first_in": "04/05/2019"}}', "line 2: attribute first_in: not a value"),
        ("narrative,facts", "line 2: Invalid JSON"),
    ],
)
def test_a_bad_line_is_named(tmp_path, line, message):
    (tmp_path / "past.jsonl").write_text(f"\n{line}")
    with pytest.raises(InputError, match=message):
        read_history(tmp_path / "past.jsonl", Reporter())

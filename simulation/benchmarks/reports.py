"""Speed of reports. Run as a script, it compares MAML with logistic regression, which needs the extra 'loki'."""

import sys
import tempfile
from itertools import chain, groupby
from operator import attrgetter
from pathlib import Path

from timing import Rows, Size, Stopwatch

from ringtrace.model.case import CaseFile
from ringtrace.model.customer import CustomerFile
from ringtrace.reports import Reporter, load_filer
from ringtrace_sim.report_corpus.cases import BANK, generate_cases
from ringtrace_sim.report_corpus.fiction import fictional_filer


def measure(size: Size, seed: int) -> Rows:
    count = 200 if size == "small" else 2000
    samples = list(generate_cases(count, seed))
    watch = Stopwatch(f"{count:,} generated cases")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "filer.toml").write_text(fictional_filer(BANK, {"EUR": 1.1}), encoding="utf-8")
        reporter = Reporter(load_filer(folder / "filer.toml"))
        with watch.timed("default report, checked"):
            for sample in samples:
                reporter.draft(*sample)
        reports = [reporter.draft(*sample) for sample in samples]
        with watch.timed("FinCEN XML"):
            for report in reports:
                reporter.render(report, "fincen")
        # Cases may reuse a number, so each account keeps the holders that one case gave it.
        holders = {
            account: [*rows] for sample in samples for account, rows in groupby(sample.customers, attrgetter("account"))
        }
        cases = CaseFile(bank=BANK, cases=tuple(sample.case for sample in samples))
        for file, record in {
            "cases.json": cases,
            "customers.json": CustomerFile(customers=tuple(chain(*holders.values()))),
        }.items():
            (folder / file).write_text(record.model_dump_json(), encoding="utf-8")
        watch.command("reports as text, HTML and XML", "report", name, "--top", count)
    return watch.rows


if __name__ == "__main__":
    from ringtrace_sim.report_corpus.few_shot import compare

    for shots, learners in compare(reports=1000, seed=int(sys.argv[1]) if sys.argv[1:] else 7).items():
        for learner, (f1, accuracy) in learners.items():
            print(f"{shots:>4} examples  {learner:<20} F1 {f1:.3f}  accuracy {accuracy:.3f}")

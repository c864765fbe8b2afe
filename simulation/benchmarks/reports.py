"""Speed of reports. Run as a script, it compares MAML with logistic regression, which needs the extra 'loki'."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal

from ringtrace.model.case import CaseFile
from ringtrace.model.customer import CustomerFile
from ringtrace.reports import Reporter, load_filer
from ringtrace_sim.report_corpus.cases import BANK, generate_cases
from ringtrace_sim.report_corpus.fiction import fictional_filer


def _cpu_seconds() -> float:
    return sum(os.times()[:4])


def measure(size: Literal["small", "large"], seed: int) -> list[dict[str, Any]]:
    count = 200 if size == "small" else 2000
    samples = list(generate_cases(count, seed))
    rows = []

    def timed(feature: str, interface: str, work: Callable[[], Any]) -> Any:
        wall, cpu = time.perf_counter(), _cpu_seconds()
        result = work()
        seconds = {"seconds": time.perf_counter() - wall, "cpu_seconds": _cpu_seconds() - cpu}
        rows.append({"feature": feature, "interface": interface, "input": f"{count:,} generated cases", **seconds})
        return result

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "filer.toml").write_text(fictional_filer(BANK, {"EUR": 1.1}), encoding="utf-8")
        reporter = Reporter(load_filer(folder / "filer.toml"))
        timed("default report, checked", "Python", lambda: [reporter.draft(*sample).text for sample in samples])
        reports = [reporter.draft(*sample) for sample in samples]
        timed("FinCEN XML", "Python", lambda: [reporter.render(report, "fincen") for report in reports])
        holders = {customer.account: customer for sample in samples for customer in sample.customers}
        cases = CaseFile(bank=BANK, cases=tuple(sample.case for sample in samples))
        for file, record in {
            "cases.json": cases,
            "customers.json": CustomerFile(customers=(*holders.values(),)),
        }.items():
            (folder / file).write_text(record.model_dump_json(), encoding="utf-8")
        command = [sys.executable, "-m", "ringtrace", "report", name, "--top", f"{count}"]
        timed("reports as text, HTML and XML", "CLI", lambda: subprocess.run(command, check=True, capture_output=True))
    return rows


if __name__ == "__main__":
    from ringtrace_sim.report_corpus.few_shot import compare

    for shots, learners in compare(reports=1000, seed=int(sys.argv[1]) if sys.argv[1:] else 7).items():
        for learner, (f1, accuracy) in learners.items():
            print(f"{shots:>4} examples  {learner:<20} F1 {f1:.3f}  accuracy {accuracy:.3f}")

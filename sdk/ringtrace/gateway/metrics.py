"""Prometheus metrics. Most are read from the store, so they survive a restart."""

from collections.abc import Iterator, Mapping

from prometheus_client import CollectorRegistry, Histogram, Metric, ProcessCollector
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
from prometheus_client.registry import Collector

from ringtrace.gateway.service import Gateway
from ringtrace.store.runs import RunStatus


class Metrics(Collector):
    def __init__(self, gateway: Gateway) -> None:
        self._gateway = gateway
        self.registry = CollectorRegistry()
        self.registry.register(self)
        ProcessCollector(registry=self.registry)
        self.requests = Histogram(
            "ringtrace_http_request_seconds",
            "Time taken by HTTP requests.",
            ["route", "status"],
            buckets=(0.01, 0.05, 0.25, 1, 5),
            registry=self.registry,
        )

    def collect(self) -> Iterator[Metric]:
        status, store = self._gateway.status(), self._gateway.store
        yield _gauge("warnings", "Things that need attention; /v1/status lists them.", len(status.warnings))
        yield _gauge("stopped", "Whether the stop switch is on.", status.stopped is not None)
        if status.connected is not None:
            yield _gauge("connected", "Whether the link to the coordinator is up.", status.connected)
        yield _gauge("letters_waiting", "Letters that the coordinator has yet to accept.", status.letters_waiting)
        yield _gauges("cases", "Stored cases.", "status", status.cases)
        yield CounterMetricFamily("ringtrace_audit_entries", "Entries in the audit log.", store.audit.head().sequence)

        counts = store.runs.counts()
        yield _gauge("running", "Whether a run is under way.", counts.pop(RunStatus.RUNNING))
        runs = CounterMetricFamily("ringtrace_runs", "Attempts that have ended.", labels=["status"])
        for ending, count in counts.items():
            runs.add_metric([ending.value], count)
        yield runs

        if (run := status.last_completed_run) and run.outcome and run.ended_at:
            seconds = (run.ended_at - run.started_at).total_seconds()
            rates = {match.peer: match.rate for match in run.outcome.matches}
            yield _gauge("last_run_timestamp_seconds", "When the last completed run ended.", run.ended_at.timestamp())
            yield _gauge("last_run_seconds", "How long the last completed run took.", seconds)
            yield _gauge("absent_members", "Members missing from the last completed run.", len(run.outcome.absent))
            yield _gauges("match_rate", "Share of accounts matched in the last completed run.", "peer", rates)


def _gauge(name: str, meaning: str, value: float) -> Metric:
    return GaugeMetricFamily(f"ringtrace_{name}", meaning, float(value))


def _gauges(name: str, meaning: str, label: str, values: Mapping[str, float]) -> Metric:
    family = GaugeMetricFamily(f"ringtrace_{name}", meaning, labels=[label])
    for key, value in values.items():
        family.add_metric([key], value)
    return family

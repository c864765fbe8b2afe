"""Trains LoKI on a bank's past reports, and teaches a trained model a new attribute."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from random import Random
from statistics import mean

from ringtrace.errors import InputError
from ringtrace.reports.loki import selector
from ringtrace.reports.loki.alignment import Aligned, align
from ringtrace.reports.loki.history import Example
from ringtrace.reports.loki.model import META, Loki, Plan, prompt
from ringtrace.reports.loki.writer import Writer
from ringtrace.reports.templates import PLACEHOLDER

MIN_REPORTS = 20
MIN_EXAMPLES = 5


def split(examples: Sequence[Example], held_out: int, seed: int) -> tuple[list[Example], list[Example]]:
    """Reports to learn from, and up to `held_out` others (a fifth at most). A repeated report counts once."""
    unique = list({example.text: example for example in examples}.values())
    if len(unique) < MIN_REPORTS:
        raise InputError(f"training needs at least {MIN_REPORTS} different reports, and there are {len(unique)}")
    Random(seed).shuffle(unique)  # noqa: S311
    count = min(held_out, len(unique) // 5)
    return unique[count:], unique[:count]


def train(
    examples: Sequence[Example],
    writer: Writer,
    *,
    steps: int,
    rate: float,
    seed: int,
    log: Callable[[str], None] = lambda _: None,
) -> Loki:
    aligned = align(examples)
    kept, dropped = sum(len(report.sentences) for report in aligned), sum(report.dropped for report in aligned)
    log(f"Aligned {kept:,} sentences. Left out {dropped:,} that state no fact, or a value that no fact explains.")
    sheets = [example.sheet for example in examples]
    sections = {attribute.name: attribute.section for attribute in sheets[0].attributes}
    layouts = [_by_paragraph(report, sections) for report in aligned]
    scales = selector.scales_of(sheets)
    plan = Plan(paragraphs=_paragraphs(layouts), context=tuple(selector.context_of(scales)), scales=scales)
    pairs = [
        (prompt(key, names, sheet), " ".join(layout[key]))
        for sheet, report, layout in zip(sheets, aligned, layouts, strict=True)
        for key, members in plan.paragraphs.items()
        if key in layout and (names := [name for name in members if name in report.attributes])
    ]
    pairs = [pair for pair in pairs if all(map(writer.fits, pair))]
    if not pairs:
        raise InputError("no sentence of these reports could be matched to their facts")

    tasks = selector.tasks_of(sheets, [report.attributes for report in aligned], plan.context, scales)
    meta = selector.meta_train([*tasks.values()], seed)
    weights = {META: meta} | {name: selector.adapt(meta, task) for name, task in tasks.items()}
    log(f"Learned to select among {len(tasks)} attributes. Training the writer on {len(pairs):,} paragraphs.")

    def progress(step: int, loss: float) -> None:
        if step % 25 == 0 or step == steps:
            log(f"Step {step} of {steps}: loss {loss:.3f}")

    writer.train(pairs, steps, rate, seed, progress)
    return Loki(plan, weights, writer)


def teach(loki: Loki, name: str, examples: Sequence[Example]) -> Loki:
    """Learn when to state one attribute, from a few reports on cases that have it. The writer is left as it is."""
    examples = [example for example in examples if name in example.sheet.facts]
    if len(examples) < MIN_EXAMPLES:
        raise InputError(
            f"teaching needs {MIN_EXAMPLES} reports on cases that have {name}, and there are {len(examples)}"
        )
    sheets = [example.sheet for example in examples]
    scales = {name: selector.scales_of(sheets)[name]} | loki.plan.scales
    tasks = selector.tasks_of(sheets, [report.attributes for report in align(examples)], loki.plan.context, scales)
    weights = loki.weights | {name: selector.adapt(loki.weights[META], tasks[name])}
    return Loki(loki.plan.model_copy(update={"scales": scales}), weights, loki.writer)


def _by_paragraph(report: Aligned, sections: Mapping[str, str]) -> dict[str, list[str]]:
    """Each sentence goes to the section of most of its attributes. Short targets are quicker and easier to learn."""
    layout: dict[str, list[str]] = {}
    for sentence in report.sentences:
        votes = Counter(sections[name] for name in PLACEHOLDER.findall(sentence) if name in sections)
        layout.setdefault(votes.most_common(1)[0][0], []).append(sentence)
    return layout


def _paragraphs(layouts: Sequence[dict[str, list[str]]]) -> dict[str, tuple[str, ...]]:
    """The bank's usual order of paragraphs, and of the attributes in the paragraph where each most often stands."""
    ranks: dict[str, list[float]] = defaultdict(list)
    places: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for layout in layouts:
        for rank, (key, sentences) in enumerate(layout.items()):
            ranks[key].append(rank / len(layout))
            names = PLACEHOLDER.findall(" ".join(sentences))
            for place, name in enumerate(names):
                places[name][key].append(place / len(names))
    homes = {name: max(found.items(), key=lambda item: len(item[1])) for name, found in places.items()}
    ordered = sorted(homes, key=lambda name: mean(homes[name][1]))
    return {
        key: tuple(name for name in ordered if homes[name][0] == key)
        for key in sorted(ranks, key=lambda key: mean(ranks[key]))
    }

"""`ringtrace report`: turn cases into reports to read and to file."""

from pathlib import Path
from typing import Annotated

import typer

from ringtrace.errors import InputError


def register(app: typer.Typer) -> None:
    app.command("report")(report)


def report(
    folder: Annotated[Path, typer.Argument(help="One bank's folder, with cases.json and perhaps customers.json.")],
    case_ids: Annotated[list[str] | None, typer.Argument(help="The cases to report. Default: the top ones.")] = None,
    top: Annotated[int, typer.Option(min=1, help="How many of the most urgent cases to report.")] = 10,
    formats: Annotated[
        list[str] | None,
        typer.Option("--format", help="text, html, fincen or goaml; may be repeated. Default: all the profile allows."),
    ] = None,
    filer: Annotated[Path | None, typer.Option(help="The filer's profile. Default: FOLDER/filer.toml.")] = None,
    narrative: Annotated[Path | None, typer.Option(help="Check and use this text for the one case named.")] = None,
    statements: Annotated[
        list[str] | None,
        typer.Option("--statement", help="A sentence from outside the one case named, for which you vouch."),
    ] = None,
    disclosures: Annotated[
        list[Path] | None, typer.Option("--disclosure", help="A peer's disclosure, as JSON; may be repeated.")
    ] = None,
    model: Annotated[Path | None, typer.Option(help="Draft with a model from `ringtrace report-model train`.")] = None,
    batch: Annotated[bool, typer.Option("--batch", help="Put all the FinCEN reports in one file, batch.xml.")] = False,
    out: Annotated[Path | None, typer.Option(help="Where to write. Default: FOLDER/reports.")] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace files that differ.")] = False,
) -> None:
    """Write checked reports on a bank's cases. Nothing is submitted."""
    from ringtrace.model.disclosure import Disclosure
    from ringtrace.reports import FORMATS, Reporter, load_filer
    from ringtrace.reports.documents import narrative_of
    from ringtrace.reports.fidelity import MAX_CHARACTERS
    from ringtrace.reports.folder import holders, read_cases, read_customers, read_utf8, write_files

    queue = {case.case_id: case for case in read_cases(folder)}
    if unknown := set(case_ids or ()) - queue.keys():
        raise InputError(f"{folder} has no case {min(unknown)}")
    if (narrative or statements) and len(case_ids or ()) != 1:
        raise InputError("--narrative and --statement need exactly one case id")
    cases = [queue[case_id] for case_id in dict.fromkeys(case_ids or list(queue)[:top])]
    answers = [Disclosure.parse(read_utf8(path).encode(), str(path)) for path in disclosures or ()]
    if stray := {answer.case_id for answer in answers} - {case.case_id for case in cases}:
        raise InputError(f"a disclosure is on case {min(stray)}, which is not being reported")
    profile = filer or folder / "filer.toml"
    reporter = Reporter(load_filer(profile) if filer or profile.exists() else None, model=model)
    customers = read_customers(folder)
    reports = []
    for case in cases:
        known = holders(case, customers), [item for item in answers if item.case_id == case.case_id], statements or ()
        if narrative:
            reports.append(reporter.check(narrative_of(read_utf8(narrative, 100 * MAX_CHARACTERS)), case, *known))
        else:
            reports.append(reporter.draft(case, *known))
    out = out or folder / "reports"
    files = {}
    for form in (formats or reporter.formats) if reports else ():
        if form == "fincen" and batch:
            files[out / "batch.xml"] = reporter.render(reports, form)
        else:
            rendered = {entry.case.case_id: reporter.render(entry, form) for entry in reports}
            files |= {out / f"{case_id}{FORMATS[form].suffix}": data for case_id, data in rendered.items()}
    write_files(files, overwrite=overwrite)
    # Only counts, since the details name customers and this output may end in a log.
    for remark, count in {
        "Reports with facts that are not on record": sum(bool(entry.gaps) for entry in reports),
        "Drafts that failed the check and gave way to the default": sum(bool(entry.notice) for entry in reports),
    }.items():
        if count:
            typer.echo(f"{remark}: {count:,} of {len(reports):,}.", err=True)
    typer.echo("\n".join(map(str, files)) or f"{folder} has no cases to report.")

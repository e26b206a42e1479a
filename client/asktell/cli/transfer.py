"""`asktell import` and `asktell export`."""

import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

import click

from asktell.cli.common import PATH, flag, server_or_store, together
from asktell.cli.output import say
from asktell.cli.subject import Subject, is_problem_file, open_subject, subject_command
from asktell.errors import Conflict, InvalidInput

if TYPE_CHECKING:
    from asktell.tables.files import Sheet
    from asktell.tables.merge import Differences
    from asktell.tables.writing import Style


decimal_option = click.option(
    "--decimal", type=click.Choice([".", ","]), help="The decimal mark in a CSV file."
)
writing_options = together(
    click.option(
        "--output", "-o", type=PATH, help="A new .csv or .jsonl file. Default: standard output."
    ),
    flag("--json", "as_json", help="Write JSON Lines instead of CSV."),
    decimal_option,
)
reading_options = together(
    decimal_option,
    click.option("--encoding", default="utf-8", help="Of the file, such as cp1252 or utf-16."),
)
difference_options = together(
    flag("--correct", help="Replace results from which a row differs."),
    flag("--repeats", help="Add rows that differ from a result as further ones."),
)


@subject_command("import")
@click.argument("files", nargs=-1, type=PATH)
@click.option("--from", "source", help="Another session in the same store or server.")
@difference_options
@reading_options
@server_or_store
def import_(
    problem: str,
    files: tuple[Path, ...],
    source: str | None,
    correct: bool,
    repeats: bool,
    decimal: str | None,
    encoding: str,
    server: str | None,
    store: Path | None,
) -> None:
    """Add earlier results. They cost no budget, and none is added twice.

    FILES are CSV, JSON Lines, - for standard input, or other problem files.
    """
    from asktell.tables.files import read_sheet

    if not (files or source):
        raise InvalidInput("name a file to import, or a session with --from")
    how = differences(correct, repeats)
    with open_subject(problem, server, store, create=True) as subject:
        if source:
            _merge(subject, _session_sheet(subject, source), how, is_history=True)
        for path in files:
            if is_problem_file(path.name):
                _merge(subject, _problem_sheet(subject, path, server, store), how, is_history=True)
            else:
                _merge(subject, read_sheet(path, subject.layout, encoding, decimal), how)


def import_earlier(subject: Subject, server: str | None, store: Path | None) -> None:
    """The files that a problem lists under `earlier`."""
    from asktell.tables.files import read_sheet

    if not (problem := subject.problem):
        return
    for name in problem.settings.earlier:
        path = problem.path.parent / name
        try:
            if is_problem_file(name):
                _merge(subject, _problem_sheet(subject, path, server, store), is_history=True)
            else:
                _merge(subject, read_sheet(path, subject.layout))
        except (InvalidInput, Conflict, FileNotFoundError) as error:
            advice = "; options go with `asktell import`, in place of `earlier`" * (
                " --" in str(error)
            )
            raise InvalidInput(f"{problem.path}, earlier: {error}{advice}") from None


def differences(correct: bool, repeats: bool) -> "Differences":
    if correct and repeats:
        raise InvalidInput("give either --correct or --repeats, not both")
    return "correct" if correct else "repeat" if repeats else "refuse"


def _merge(
    subject: Subject, sheet: "Sheet", how: "Differences" = "refuse", is_history: bool = False
) -> None:
    from asktell.tables.merge import Merge

    merge = Merge(
        subject.session,
        subject.layout,
        foreign=True,
        differences=how,
        skip_unknown_choices=is_history,
    )
    say(f"{sheet.source}: {merge.apply(sheet)}")


def _session_sheet(subject: Subject, name: str) -> "Sheet":
    from asktell.problem.sessions import check_limits
    from asktell.tables.earlier import history_sheet

    source = subject.client.session(name, lease=None)
    if subject.problem:
        check_limits(source, subject.problem)
    elif source.spec.constraints != subject.session.spec.constraints:
        raise InvalidInput(f"--from: {name!r} has another number of constraints")
    return history_sheet(source, subject.measures, subject.layout)


def _problem_sheet(subject: Subject, path: Path, server: str | None, store: Path | None) -> "Sheet":
    from asktell.tables.earlier import history_sheet

    with open_subject(str(path), server, store) as source:
        return history_sheet(source.session, source.measures, subject.layout)


@subject_command()
@writing_options
@flag("--force", help="Replace the file if it exists.")
@server_or_store
def export(
    problem: str,
    output: Path | None,
    as_json: bool,
    decimal: str | None,
    force: bool,
    server: str | None,
    store: Path | None,
) -> None:
    """Write every result as CSV or JSON Lines."""
    from asktell.tables.writing import write_history

    if output and output.exists() and not (force and output.is_file()):
        raise InvalidInput(f"{output} exists; choose another name, or replace it with --force")
    if output and not output.parent.is_dir():
        raise InvalidInput(f"--output: there is no folder {output.parent}")
    style = style_for(output, as_json, decimal)
    with open_subject(problem, server, store) as subject, _whole_or_not_at_all(output) as file:
        count = write_history(file, subject.session, subject.layout, style)
    if output:
        say(f"Wrote {count:,} results to {output}")


def style_for(output: Path | None, as_json: bool, decimal: str | None) -> "Style":
    from asktell.tables.writing import Style

    suffix = output.suffix.lower() if output else ""
    if suffix in (".xlsx", ".xls", ".ods"):
        raise InvalidInput(f"{output}: write a .csv file, which every spreadsheet opens")
    return Style(as_json or suffix in (".jsonl", ".ndjson", ".json"), decimal or ".", bool(output))


@contextmanager
def _whole_or_not_at_all(output: Path | None) -> Iterator[BinaryIO]:
    if output is None:
        yield sys.stdout.buffer
        return
    with tempfile.TemporaryDirectory(dir=output.parent, prefix=".") as folder:
        with Path(folder, "partial").open("wb") as file:
            yield file
        Path(file.name).replace(output)

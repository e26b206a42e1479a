"""`asktell import` and `asktell export`."""

import os
from collections.abc import Mapping, Set
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from asktell.cli.common import PATH, flag, server_or_store, together
from asktell.cli.output import say
from asktell.cli.subject import Subject, is_problem_file, open_subject, subject_command
from asktell.cli.table_files import (
    Reading,
    decimal_option,
    export_request,
    reading_options,
    whole_file,
    writing_options,
)
from asktell.display.status import better_outside_in_words
from asktell.errors import Conflict, InvalidInput

if TYPE_CHECKING:
    from asktell.session import Session
    from asktell.tables.merge import Differences
    from asktell.tables.rows import Row
    from asktell.tables.sheet import Sheet

_SOURCE_LENGTH = 180  # a server takes 200 characters

difference_options = together(
    flag("--correct", help="Replace results from which a row differs."),
    flag("--repeats", help="Add rows that differ from a result as further ones."),
)


@subject_command("import")
@click.argument("files", nargs=-1, type=PATH)
@click.option("--from", "source", help="Another session in the same store or server.")
@flag("--related", help="They are of a similar problem: they guide the search, but are never best.")
@difference_options
@reading_options
@server_or_store
def import_(
    problem: str,
    files: tuple[Path, ...],
    source: str | None,
    related: bool,
    correct: bool,
    repeats: bool,
    reading: Reading,
    server: str | None,
    store: Path | None,
) -> None:
    """Add earlier results. They cost no budget, and none is added twice.

    FILES are CSV, .xlsx, JSON Lines, - for standard input, or other problem files. A table may also
    be an export of Optuna's trials. It needs a column for each parameter that is not fixed, each
    objective or residual, and each limit. Another session's results are matched by name, and one
    of its side outputs may fill a new limit or objective.

    A row is recognized by its numbers, also after rounding or sorting. With --correct, it is
    recognized by its parameters or its measurements, so mend one of the two at a time. With
    --repeats, even an equal row is added, unless the same file has brought it before. In a wholly
    new file for a noisy session, another value at a known point is a repeat without that option.
    """
    if not (files or source):
        raise InvalidInput("name a file to import, or a session with --from")
    how = differences(correct, repeats)
    with open_subject(problem, server, store, create=True) as subject:
        if source:
            _merge_history(subject, subject.client.session(source, lease=None), how, related)
        for path in files:
            if is_problem_file(path.name):
                with open_subject(str(path), server, store) as other:
                    _merge_history(subject, other.session, how, related)
            else:
                sheet = reading.file(path, subject.layout)
                done = merge_sheet(subject, sheet, how, foreign=True, related=related)
                say(f"{sheet.source}: {done}")


def import_earlier(subject: Subject, server: str | None, store: Path | None) -> None:
    """Bring the session in line with the files that its problem lists under `earlier` and
    `related`."""
    from asktell.tables.cells import NeedsOption
    from asktell.tables.changes import in_words
    from asktell.tables.earlier import follow
    from asktell.tables.files import read_sheet
    from asktell.tables.known import Known
    from asktell.tables.merge import FOLLOWED
    from asktell.tables.records import sheet_rows

    problem = subject.problem
    if not (problem and (problem.settings.earlier or problem.settings.related)):
        return
    earlier, related = problem.settings.earlier, problem.settings.related
    if twice := set(earlier) & set(related):
        raise InvalidInput(f"{problem.path}: {min(twice)} is both earlier and related; choose one")
    known, files = Known(subject.session), {}
    added = known.added_measurements()
    keys = " or ".join(["earlier"] * bool(earlier) + ["related"] * bool(related))
    try:
        for listed in [*earlier, *related]:
            path = problem.path.parent / listed
            name = _source(subject, str(path.resolve()))
            run = FOLLOWED + name if listed in related else ""
            if is_problem_file(path.name):
                with open_subject(str(path), server, store) as other:
                    files[name] = _history_rows(subject, other.session, run, problem.fill, added)
            else:
                sheet = read_sheet(path, subject.layout)
                sheet.fill = problem.fill
                files[name] = sheet_rows(sheet, known, foreign=True, related=run, optional=added)
        for name, counts in zip(files, follow(known, files), strict=True):
            say(f"{name}: {in_words(counts)}")
    except NeedsOption as error:
        advice = "such options go with `asktell import`, so mend the file or import it that way"
        raise InvalidInput(f"{problem.path}, {keys}: {error} ({advice})") from None
    except (InvalidInput, Conflict, FileNotFoundError) as error:
        raise InvalidInput(f"{problem.path}, {keys}: {error}") from None


def differences(correct: bool, repeats: bool) -> "Differences":
    if correct and repeats:
        raise InvalidInput("give either --correct or --repeats, not both")
    return "correct" if correct else "repeat" if repeats else "refuse"


def merge_sheet(
    subject: Subject, sheet: "Sheet", how: "Differences", *, foreign: bool, related: bool = False
) -> str:
    """Returns what was done, in words."""
    from asktell.tables.changes import in_words
    from asktell.tables.known import Known
    from asktell.tables.merge import merge
    from asktell.tables.records import sheet_rows

    known, source = Known(subject.session), _source(subject, sheet.origin)
    rows = sheet_rows(sheet, known, foreign=foreign, related=source if related else "")
    return in_words(merge(known, rows, source, how))


def _source(subject: Subject, origin: str) -> str:
    """A file's name in the history. Within a problem's folder, it survives a move of the folder."""
    from asktell_proto.codec import valid_text

    if subject.problem:
        origin = origin.removeprefix(f"{subject.problem.path.resolve().parent}{os.sep}")
    return valid_text(origin[-_SOURCE_LENGTH:])


def _merge_history(subject: Subject, other: "Session", how: "Differences", related: bool) -> None:
    from asktell.tables.changes import in_words
    from asktell.tables.known import Known
    from asktell.tables.merge import merge

    rows = _history_rows(subject, other, other.name if related else "")
    source = f"session {other.name!r}"
    say(f"{source}: {in_words(merge(Known(subject.session), rows, source[:_SOURCE_LENGTH], how))}")


def _history_rows(
    subject: Subject,
    other: "Session",
    related: str,
    fill: Mapping[str, Any] = {},
    optional: Set[str] = frozenset(),
) -> "list[Row]":
    from asktell.problem.naming import check_limits
    from asktell.tables.histories import history_rows

    same_bounds = False
    if subject.problem and other.spec.constraints and not other.spec.limits:
        check_limits(other, subject.problem)  # it has only the distances from its bounds
        same_bounds = True
    history, source = other.history(), f"session {other.name!r}"
    spec = subject.session.spec
    return list(
        history_rows(
            history,
            spec,
            source,
            same_bounds=same_bounds,
            related=related,
            fill=fill,
            optional=optional,
        )
    )


@subject_command()
@writing_options
@decimal_option
@flag("--front", help="Only the feasible results that no other beats in every objective.")
@flag("--force", help="Replace the file if it exists.")
@server_or_store
def export(
    problem: str,
    output: Path | None,
    as_json: bool,
    decimal: str | None,
    front: bool,
    force: bool,
    server: str | None,
    store: Path | None,
) -> None:
    """Write every result, or the front, as CSV, a workbook or JSON Lines.

    The columns are the id, the parameters, the measurements, status, message, evaluator, asked_at
    and told_at (UTC), and the side outputs. Where they apply, there are also in_space (yes, nearly,
    or no for a result that cannot be the best), related_run, stopped_at, curve, the residuals, and
    a checksum of the observations. For an import into another run, whole_steps has the steps of a
    whole evaluation, and coarse_fidelity names the parameter that was below its last level.

    Where names clash, a parameter keeps its name, another column gets _ in front, and a side output
    gets "info.". In CSV, text that a spreadsheet would take for a formula, number or date gets an
    apostrophe in front.
    """
    from asktell.tables.download import download

    if output and output.exists() and not (force and output.is_file()):
        raise InvalidInput(f"{output} exists; choose another name, or replace it with --force")
    if output and not output.parent.is_dir():
        raise InvalidInput(f"--output: there is no folder {output.parent}")
    request = export_request(output, as_json, decimal)
    request.front = front
    with open_subject(problem, server, store) as subject:
        with whole_file(output) as file:
            count = download(subject.session, request, file)
        if output:
            say(f"Wrote {count:,} results to {output}")
        if outside := subject.session.status(recommend=False).better_outside:
            say(better_outside_in_words(outside))

"""`export` and `import`."""

import os
import sys
from argparse import Namespace
from collections.abc import Iterable
from pathlib import Path
from tempfile import NamedTemporaryFile

from django.core.management import CommandError

from ops import cleanup, transfer
from ops.terminal import output
from ops.terminal.options import ACTOR, scope_of, space_of
from spaces.errors import conflict, invalid


def export(options: Namespace) -> None:
    (selection,) = cleanup.select(space_of(options), scope_of(options), everything=True, all_partitions=True)
    path = options.output
    if path is None or str(path) == "-":
        if sys.stdout.isatty():
            raise invalid("An export holds raw text that could steer a terminal. Pass -o FILE, or pipe it.")
        sys.stdout.buffer.writelines(transfer.export(selection, ACTOR))
    elif path.exists():
        raise conflict(f"{path} exists. Choose another name, or remove it first.")
    elif not path.parent.is_dir():
        raise invalid(f"There is no folder {path.parent}. Make it first.")
    else:
        _save(transfer.export(selection, ACTOR), path)
        output.say(f"Wrote {path.stat().st_size:,} bytes to {path}.")


def _save(blocks: Iterable[bytes], path: Path) -> None:
    """The file has its name only once it is whole."""
    with NamedTemporaryFile(dir=path.parent, prefix=f".{path.name}.", delete=False) as draft:
        try:
            draft.writelines(blocks)
            draft.flush()
            os.fsync(draft.fileno())
            os.rename(draft.name, path)
        finally:
            Path(draft.name).unlink(missing_ok=True)


def import_(options: Namespace) -> None:
    chosen = transfer.Options(
        space=options.space or "",
        create=True,
        store=options.store,
        scope=scope_of(options),
        generate_ids=options.generate_ids,
        skip_existing=options.skip_existing,
        renew=options.renew,
        dry_run=options.dry_run,
    )
    output.progress("Checking the file")
    try:
        with sys.stdin.buffer if str(options.file) == "-" else options.file.open("rb") as stream:
            report = transfer.import_file(stream, ACTOR, chosen, _notify)
    except KeyboardInterrupt:
        raise CommandError(
            "Stopped. What was stored is whole, and the same command goes on from there."
        ) from None
    finally:
        output.progress("")
    place = f"{'the new space ' * report.created}{report.space.slug}"
    verb = "Would import" if chosen.dry_run else "Imported"
    output.say(f"{verb} {cleanup.in_words(report.imported)} into {place}.")
    if +report.existing:
        output.say(f"There already, and left alone: {cleanup.in_words(report.existing)}.")
    if report.unknown:
        output.say(
            f"Messages of no known shape, which are kept as written and start no turn: {report.unknown:,}."
        )


def _notify(done: int, total: int) -> None:
    output.progress(f"Stored {done:,} of {total:,} conversations")

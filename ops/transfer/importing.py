"""An import: the whole file is read and checked first, so that a bad line leaves the space as it was."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import IO, Any, NoReturn

from conversations import assembling
from conversations.records import Contents, Entry, Head
from conversations.stores import Store, sql, store_of
from ops.holdings import HOLDINGS
from ops.transfer import chat_logs, exports, records, space_settings
from ops.transfer.lines import ONE_A_LINE, Lines, at_line
from ops.transfer.options import Options
from ops.transfer.spool import Spool, is_long
from spaces import access, audit, scopes
from spaces.errors import ApiError, conflict, invalid
from spaces.holdings import Holding
from spaces.models import Space
from spaces.services import LAYOUT

Notify = Callable[[int, int], object]
FIRST_ANALYSIS = 500  # conversations
TAKEN = (
    "The space holds a different conversation under this scope, and an import never overwrites."
    " Clean that one out, choose another scope, or pass over such lines (--skip-existing)."
)


@dataclass
class Report:
    space: Space
    created: bool = False  # the space was made for it
    imported: Counter[str] = field(default_factory=Counter)
    existing: Counter[str] = field(default_factory=Counter)  # left as they were
    unknown: int = 0  # messages of no known shape: kept as written, but they start no turn


def import_file(
    stream: IO[bytes], actor: str, options: Options, notify: Notify = lambda done, total: None
) -> Report:
    """Takes an export or a chat log. If stopped, it leaves whole conversations, and can be run again."""
    lines = Lines(stream)
    with closing(Spool()) as spool:
        space = _read(lines, options, spool)
        report = Report(space, created=space.pk is None, unknown=spool.unknown)
        _compare(spool, report, options)
        if options.dry_run:
            return report
        if report.created:
            space_settings.save(space, actor)
        total, report.imported = report.imported["conversations"], Counter()
        try:
            _store_conversations(spool, report, lambda done: notify(done, total))
            _store_shared_state(spool, report)
            for holding in HOLDINGS:
                _restore(holding, spool, report)
            if report.imported["conversations"] < total:  # an agent took a scope since the comparison
                _compare(spool, Report(space), options)
        finally:
            audit.record(actor, "space.imported", space, space.slug, **+report.imported)
    return report


def _read(lines: Lines, options: Options, spool: Spool) -> Space:
    with lines.named_in_errors():
        header = _header(lines)
    space = _target(header, options)
    options = replace(options, scope=scopes.normalized(options.scope.items()))
    scopes.narrow(space, options.scope)
    if header and options.scope:
        raise invalid("An export holds each conversation's scope. Leave --scope out.")
    with lines.named_in_errors():
        (exports if header else chat_logs).read(lines, space, options, spool)
    return space


def _header(lines: Lines) -> records.Header | None:
    line = lines.peek()
    if line is None:
        raise invalid("The file is empty.")
    try:
        header = exports.header_of(line) if line.lstrip().startswith(b"{") else _refuse(line)
    except ApiError as error:
        if error.code == "invalid_json":
            error.message += f" {ONE_A_LINE}"
        raise
    if header:
        next(lines)
    return header


def _refuse(line: bytes) -> NoReturn:
    if line.lstrip().startswith(b"["):
        raise invalid(
            f"This is a JSON array. {ONE_A_LINE} `jq -c '.[]' FILE` makes that of an array of them."
        )
    if line.startswith(b"\x1f\x8b"):
        raise invalid("The file is compressed. Unpack it first, or pipe it through gunzip.")
    if b"\0" in line[:4]:
        raise invalid("The file is not UTF-8; it may be UTF-16. Save it as UTF-8.")
    raise invalid(f"This is not a JSON object. {ONE_A_LINE}")


def _target(header: records.Header | None, options: Options) -> Space:
    slug = options.space or (str(header.space.get("slug")) if header else "")
    if not slug:
        raise invalid("This is a chat log, which names no space. Name one (--space).", "space")
    try:
        space = access.spaces.reload(slug)
    except ApiError as error:
        if not (error.status == 404 and header and options.create):
            raise
        chosen = {"slug": slug} | ({"store": options.store} if options.store else {})
        return space_settings.unsaved_space(header.space | chosen)
    if options.store not in ("", space.store):
        raise conflict(
            f"The space {slug!r} exists, with the store {space.store!r}. Leave --store out.", "store"
        )
    return space


def _compare(spool: Spool, report: Report, options: Options) -> None:
    """Counts what is new. A scope that holds something else is an error, or its line would be lost."""
    store = store_of(report.space)
    for batch in spool.batches():
        stored = {} if report.created else _stored(store, batch)
        for line, contents in batch:
            if (head := stored.get(contents.head.key)) is None:
                report.imported.update(conversations=1, messages=contents.head.last_seq)
            elif options.skip_existing or _includes(store, head, contents, spool):
                report.existing["conversations"] += 1
            else:
                raise at_line(line, conflict(TAKEN))


def _stored(store: Store, batch: list[tuple[int, Contents]]) -> dict[str, Head]:
    return {head.key: head for head in store.heads_at([contents.head.key for _, contents in batch])}


def _includes(store: Store, head: Head, contents: Contents, spool: Spool) -> bool:
    """Whether the stored one is the file's, perhaps continued or redacted since."""
    if head.user_id != contents.head.user_id or head.last_seq < contents.head.last_seq:
        return False
    pairs = zip(
        store.pages(head, 1, contents.head.last_seq), chain.from_iterable(spool.pages(contents)), strict=False
    )
    return all(_alike(*pair) for pair in pairs)


def _alike(stored: Entry, given: Entry) -> bool:
    return stored.body == given.body or stored.traits.redacted or stored.message() == given.message()


def _store_conversations(spool: Spool, report: Report, notify: Callable[[int], object]) -> None:
    analyze_at = FIRST_ANALYSIS
    for batch in spool.batches():
        store = store_of(_unchanged(report.space))
        stored, drafts, short = _stored(store, batch), [], []
        for _, contents in batch:
            if contents.head.key not in stored:
                draft = assembling.draft_of(report.space, contents)
                if not is_long(contents):
                    short.append(draft)
                elif store.insert_long(draft, spool.pages(contents)):
                    drafts.append(draft)
        drafts += store.insert(short) if short else []
        report.imported.update(conversations=len(drafts), messages=sum(d.head.last_seq for d in drafts))
        notify(done := report.imported["conversations"])
        if done >= analyze_at:
            sql.analyze()
            analyze_at *= 4


def _unchanged(space: Space) -> Space:
    """Asked before each batch, as each call to the API asks, so that a change of layout can wait it out."""
    now = access.open_space(space.slug)
    if any(getattr(now, name) != getattr(space, name) for name in ("uid", *LAYOUT)):
        raise conflict("The space's scope, partition or store changed during the import. Run it again.")
    return space


def _store_shared_state(spool: Spool, report: Report) -> None:
    for bag, values in spool.shared():
        store = store_of(_unchanged(report.space))
        present = store.state([bag])
        if new := {name: value for name, value in values.items() if name not in present}:
            store.put_shared(bag, new)
        (report.imported if new else report.existing)["shared_state"] += 1


def _restore(holding: Holding, spool: Spool, report: Report) -> None:
    number = 0

    def parsed() -> Iterator[Any]:
        nonlocal number
        for line, text in spool.records(holding.name):
            number = line
            yield exports.parse(text)

    try:
        counts = holding.restore(_unchanged(report.space), parsed())
    except ApiError as error:
        error.message += " What came before it is imported, and running the import again is safe."
        raise at_line(number, error) from None
    report.imported += Counter({holding.name: counts["imported"]})
    report.existing += Counter({holding.name: counts["existing"]})

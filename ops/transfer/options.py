from dataclasses import dataclass, field


@dataclass(frozen=True)
class Options:
    """What an import is told beside its file."""

    space: str = ""  # an export names its own
    create: bool = False  # a space that is missing is made from an export's settings
    store: str = ""  # of the space that is made, in place of the export's
    scope: dict[str, str] = field(default_factory=dict)  # for chat logs: values that their lines lack
    generate_ids: bool = False  # for chat logs: a line with no id is named after its content
    skip_existing: bool = False  # a scope that holds another conversation is passed over, and is no error
    renew: bool = False  # idle times start now
    dry_run: bool = False

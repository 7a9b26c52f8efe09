import msgspec

NAME = "manifest.json"
FORMAT = 1


class Table(msgspec.Struct):
    """Its rows are in `tables/<name>.jsonl`, one array a line."""

    columns: list[str]
    rows: int = 0


class Manifest(msgspec.Struct, kw_only=True):
    format: int = FORMAT
    created_at: str
    migrations: list[tuple[str, str]]  # all that were applied, each as app and name
    tables: dict[str, Table] = {}
    files: int = 0
    missing_files: int = 0
    # Only generated keys, which live nowhere else. One that the operator supplies stays with the operator.
    encryption_keys: list[str] = []

    @property
    def rows(self) -> int:
        return sum(table.rows for table in self.tables.values())

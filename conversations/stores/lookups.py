from typing import Any

import msgspec
from django.db.models import F, Lookup


class Among(Lookup):
    """`column IN values` with one parameter. Django prepares each value, at more cost than the query."""

    prepare_rhs = False

    def __init__(self, column: Any, values: list[int] | list[str]) -> None:
        super().__init__(F(column) if isinstance(column, str) else column, values)

    def as_postgresql(self, compiler: Any, connection: Any) -> Any:
        return f"{self.process_lhs(compiler, connection)[0]} = ANY(%s)", [self.rhs]

    def as_sqlite(self, compiler: Any, connection: Any) -> Any:
        column = self.process_lhs(compiler, connection)[0]
        return f"{column} IN (SELECT value FROM json_each(%s))", [msgspec.json.encode(self.rhs).decode()]

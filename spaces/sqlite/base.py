from contextlib import ExitStack
from typing import Any

from django.db.backends.sqlite3 import base

from spaces.sqlite.turns import turn


class DatabaseWrapper(base.DatabaseWrapper):
    """Holds the writers' turn from the start of each transaction to its end."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._turn = ExitStack()

    def _start_transaction_under_autocommit(self) -> None:
        with ExitStack() as taken, self.wrap_database_errors:
            taken.enter_context(turn())
            super()._start_transaction_under_autocommit()  # type: ignore[misc]
            self._turn = taken.pop_all()

    def _commit(self) -> None:
        with self._turn:
            super()._commit()  # type: ignore[misc]

    def _rollback(self) -> None:
        with self._turn:
            super()._rollback()  # type: ignore[misc]

    def _close(self) -> None:
        with self._turn:
            super()._close()  # type: ignore[misc]

"""Where index pages are kept: always beside the messages that they were made from."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Collection
from itertools import chain, product

from conversations.records import Head
from conversations.search.layout import BLOCK, SIZE, block_of
from conversations.search.models import Page
from conversations.stores import Draft, Store, sql
from conversations.stores.volatile import RedisStore
from conversations.stores.volatile_scripts import script
from spaces.scopes import Ref

EVERY_PAGE = range(SIZE + 1)

# Naming every page lets the key find them, where the block alone would mean a scan of the whole index.
DROP = (
    "DELETE FROM search_page WHERE conversation_id = ? AND block = ?"
    f" AND page IN ({', '.join(map(str, EVERY_PAGE))}) RETURNING page"
)

Pages = dict[int, bytes]


class Shelf(ABC):
    def __init__(self, store: Store) -> None:
        self.store = store

    @abstractmethod
    def load(self, head: Head, pages: Collection[int]) -> defaultdict[int, Pages]:
        """Those pages of every block, all as of one moment."""

    @abstractmethod
    def drop(self, head: Head, block: int) -> None: ...

    @abstractmethod
    def _put(self, head: Head, block: int, pages: Pages) -> None: ...

    def ends(self, head: Head) -> dict[int, int]:
        """The last seq in each stored block."""
        return {block: block * BLOCK + int(pages[SIZE]) for block, pages in self.load(head, [SIZE]).items()}

    def save(self, head: Head, block: int, pages: Pages) -> None:
        """Keeps a block made from messages that were read after `head`, unless any was erased since."""

        def plan(draft: Draft) -> None:
            # Erasing drops blocks under the same lock, so it either finds this one or is seen here.
            if (draft.head.id, draft.head.erasures) == (head.id, head.erasures):
                self._put(head, block, pages)

        self.store.edit(Ref(self.store.space, head.key), plan)


class DatabaseShelf(Shelf):
    def load(self, head: Head, pages: Collection[int]) -> defaultdict[int, Pages]:
        marks = ", ".join("?" * len(pages))
        statement = (
            f"SELECT block, page, data FROM search_page WHERE conversation_id = ? AND page IN ({marks})"
        )
        blocks: defaultdict[int, Pages] = defaultdict(dict)
        for block, page, data in sql.query(statement, (head.id, *pages)):
            blocks[block][page] = data
        return blocks

    def drop(self, head: Head, block: int) -> None:
        sql.query(DROP, (head.id, block))

    def _put(self, head: Head, block: int, pages: Pages) -> None:
        self.drop(head, block)
        Page.objects.bulk_create(
            Page(conversation_id=head.id, page=n, block=block, data=pages[n]) for n in pages
        )


# key, the conversation's entry in `written`, then fields and values. Deleting does not wait for the lock.
PUT = script("""
if call('ZSCORE', 'written', ARGV[4]) then call('HSET', 'log:' .. ARGV[3], unpack(ARGV, 5)) end
""")


class RedisShelf(Shelf):
    """Pages are fields of the hash that holds the log, so they go whenever and however it goes."""

    store: RedisStore

    def load(self, head: Head, pages: Collection[int]) -> defaultdict[int, Pages]:
        # One seq further, because a pop has shortened the head by the time that it drops a block.
        wanted = list(product(range(block_of(head.last_seq + 1) + 1), pages))
        found = self.store._call("HMGET", f"log:{head.key}", *(_field(*pair) for pair in wanted))
        blocks: defaultdict[int, Pages] = defaultdict(dict)
        for (block, page), data in zip(wanted, found, strict=True):
            if data:
                blocks[block][page] = data
        return blocks

    def drop(self, head: Head, block: int) -> None:
        self.store._call("HDEL", f"log:{head.key}", *(_field(block, page) for page in EVERY_PAGE))

    def _put(self, head: Head, block: int, pages: Pages) -> None:
        self.drop(head, block)
        fields = chain.from_iterable((_field(block, page), data) for page, data in pages.items())
        self.store._run(PUT, head.key, f"{head.public_id}:{head.key}", *fields)


def _field(block: int, page: int) -> str:
    return f"i{block}:{page}"


def shelf_of(store: Store) -> Shelf:
    return RedisShelf(store) if isinstance(store, RedisStore) else DatabaseShelf(store)

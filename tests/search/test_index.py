"""What the index stores, and when."""

import subprocess
import sys

import msgspec
import pytest
from django.conf import settings

from conversations import appending, correcting, incoming, lifecycle, search
from conversations.search import background, index, terms
from conversations.search.blocks import Block
from conversations.search.layout import BLOCK
from conversations.search.models import Page
from conversations.search.shelves import EVERY_PAGE, shelf_of
from conversations.stores import store_of
from spaces.models import Space
from spaces.scopes import Ref
from tests.support.server import ROOT, clean_environment
from tests.support.space import unique, user

pytestmark = pytest.mark.django_db


class Conversation:
    def __init__(self, store):
        space = Space.objects.create(name=unique(), slug=unique(), store=store, summarize=False)
        self.ref, self.store = Ref.to(space, {"flow_id": "f", "thread_id": "t"}), store_of(space)
        self.shelf = shelf_of(self.store)

    @property
    def head(self):
        return self.store.head(self.ref.key)

    def append(self, *texts):
        for start in range(0, len(texts), 1000):
            batch = [msgspec.Raw(msgspec.json.encode(user(text))) for text in texts[start : start + 1000]]
            appending.append(self.ref, incoming.prepare(batch))

    def find(self, q):
        return [entry.seq for entry in search.find(self.ref, self.head, q, 2000)]

    def stores(self, word):
        blocks = map(Block.from_pages, self.shelf.load(self.head, EVERY_PAGE).values())
        return any(terms.term(word) in block.postings >> 24 for block in blocks)


@pytest.fixture(params=["postgres", "redis"])
def conversation(request):
    if request.param == "redis" and not settings.REDIS_URL:
        pytest.skip("the embedded set-up has no Redis")
    return Conversation(request.param)


def test_appending_stores_no_index_and_searching_stores_it_beside_the_log(conversation):
    conversation.append("kayak", *["filler"] * 200)
    assert not conversation.stores("kayak")

    conversation.find("kayak")

    assert conversation.stores("kayak")
    assert Page.objects.exists() == (conversation.ref.space.store != "redis")


def test_erased_text_leaves_no_terms(conversation):
    conversation.append("kayak", *["filler"] * (BLOCK + 200), "canoe")
    conversation.find("filler")
    assert conversation.stores("kayak") and conversation.stores("canoe")

    correcting.redact(conversation.ref, 1, "test")
    assert not conversation.stores("kayak") and conversation.stores("canoe")
    correcting.pop(conversation.ref)
    assert not conversation.stores("canoe")

    conversation.find("filler")
    head = conversation.head
    assert conversation.stores("filler") and not conversation.stores("kayak")
    lifecycle.delete(conversation.ref, "test")
    assert not conversation.shelf.load(head, EVERY_PAGE)


def test_a_pop_drops_only_a_block_that_holds_the_message(conversation):
    conversation.append(*["filler"] * BLOCK, "kayak " * 9000)
    conversation.find("filler")
    conversation.append("canoe")

    correcting.pop(conversation.ref)
    assert conversation.stores("kayak")
    correcting.pop(conversation.ref)
    assert conversation.stores("filler") and not conversation.stores("kayak")


@pytest.mark.parametrize(
    "erase",
    [
        lambda ref: correcting.redact(ref, 1, "test"),
        correcting.pop,
        lambda ref: lifecycle.delete(ref, "test"),
    ],
)
def test_a_block_that_was_read_before_an_erasure_is_not_saved_after_it(conversation, erase):
    conversation.append("kayak")
    head = conversation.head
    block = index.complete(conversation.shelf, head, 0)

    erase(conversation.ref)
    conversation.shelf.save(head, 0, block.pages())

    assert not conversation.shelf.load(head, EVERY_PAGE)


def test_a_search_that_began_before_a_redaction_does_not_return_it(conversation, monkeypatch):
    conversation.append("kayak")
    read = type(conversation.store).entries_at
    ranked = []

    def redacting_first(store, head, seqs):
        if isinstance(seqs, list) and not ranked:
            ranked.extend(seqs)
            correcting.redact(conversation.ref, 1, "test")
        return read(store, head, seqs)

    monkeypatch.setattr(type(conversation.store), "entries_at", redacting_first)

    assert (conversation.find("kayak"), ranked) == ([], [1])


def test_a_long_conversation_is_indexed_ahead_once_its_space_is_quiet(conversation, monkeypatch):
    conversation.append("kayak", *["filler"] * (BLOCK + 200))

    monkeypatch.setattr(background, "QUIET", 200)
    background.index_ahead(conversation.ref.space)
    assert not conversation.stores("kayak")

    monkeypatch.setattr(background, "QUIET", 0)
    background.index_ahead(conversation.ref.space)
    assert conversation.stores("kayak")
    assert conversation.shelf.ends(conversation.head) == {0: BLOCK, 1: BLOCK + 201}


def test_a_process_that_has_not_searched_has_not_loaded_numpy(tmp_path):
    code = (
        "import sys, config.wsgi, conversations.search.api, conversations.search.tasks; print(*sys.modules)"
    )
    env = clean_environment() | {"MEMSPACE_DATA_DIR": str(tmp_path)}

    loaded = subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, env=env, text=True).split()

    assert "conversations.search" in loaded and "numpy" not in loaded

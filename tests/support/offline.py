"""A conversation in plain lists, moved by the product's pure functions, for quick property tests."""

import json
from types import SimpleNamespace

import msgspec

from conversations import appending, context, incoming, tail, unfolding
from conversations.records import Head
from conversations.stores import Store
from conversations.stores.draft import new_id, new_token
from summarizer import cutting
from summarizer.revising import Revision
from summarizer.writers import Writer


class Offline:
    pages, backwards = Store.pages, Store.backwards

    def __init__(self, window, writer=None):
        self.window, self.writer = window, writer or Writer()
        self.head = Head(id=new_id(), key="", scope={})
        self.log, self.active, self.written, self.cuts = [], [], [], []

    def entries(self, head, first, last):
        return self.log[first - 1 : last]

    def entries_at(self, head, seqs):
        return [self.log[seq - 1] for seq in sorted(seqs)]

    def summary(self, head):
        return self.active

    def append(self, *messages):
        draft = SimpleNamespace(head=self.head, entries=self.log, now=0, touch=lambda: None)
        appending.add(self, draft, [incoming.measure(json.dumps(message)) for message in messages])
        self.written += messages

    def fold(self):
        """Every fold that is due; says whether there was one."""
        head, before = self.head, len(self.cuts)
        while self.window.fold_due(head):
            cut = cutting.choose(head, self.window, self.log[head.folded_seq :], self.writer.chunk)
            if cut is None:
                break
            revision = Revision(head, self.window, self.active, self.writer)
            revision.fold(cut)
            revision.compact()
            self.active, head.last_segment, head.epoch = revision.active, revision.last_id, new_token()
            head.live_tokens -= revision.folded.source_tokens
            unfolding.move_past(head, revision.folded)
            self.cuts.append(cut)
        return len(self.cuts) > before

    def context(self, max_tokens=None):
        view = tail.load(self, self.head, self.window)
        return json.loads(msgspec.json.encode(context.build(view, self.window, max_tokens)))

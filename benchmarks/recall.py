"""How much of the evidence search returns, beside BM25: `python -m benchmarks.recall DATA_FOLDER`.

Meetings are QMSum's, scored by the share of the labelled spans' tokens. The chats in `chats/` are invented
and model-labelled, and scored by the share of evidence messages; their budget is 2,000 tokens for each 600
messages. Never tune on those in `chats/held-out/`. Chinese is KdConv's dialogues as one conversation: each
question is the start of a long message, which is the evidence, so it shows only that matching works.
"""

import argparse
import json
import math
import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

from tests.support.server import Server
from tests.support.space import ok, unique

BUDGET = 2000
NEIGHBOURS = (0, 1, 5)
CHATS = Path(__file__).with_name("chats")


@dataclass
class Sample:
    lines: list[tuple[str, str]]  # speaker and text
    questions: list[tuple[str, set[int]]]  # each with the places of its evidence
    budget: int = BUDGET
    by_tokens: bool = False


def json_lines(folder):
    return [
        json.loads(line) for path in sorted(folder.glob("*.jsonl")) for line in path.read_bytes().splitlines()
    ]


def meetings(data):
    for meeting in json_lines(data / "qmsum"):
        lines = [(line["speaker"], line["content"]) for line in meeting["meeting_transcripts"]]
        questions = [
            (query["query"], {n for a, b in query["relevant_text_span"] for n in range(int(a), int(b) + 1)})
            for query in meeting["specific_query_list"]
        ]
        yield Sample(lines, questions, by_tokens=True)


def chats(folder):
    for path in sorted(folder.glob("*.txt")):
        lines, questions, tags = [], [], {}
        for line in path.read_text(encoding="utf-8").splitlines():
            if line.startswith("?"):
                question, *evidence = line[2:].split(" @")
                questions.append((question, {tags[tag] for tag in evidence}))
            elif not line.startswith("#"):
                tag, speaker, text = re.fullmatch(r"(?:@(\w+) )?(\w+): (.*)", line).groups()
                tags[tag] = len(lines)
                lines.append((speaker, text))
        yield Sample(lines, questions, BUDGET * len(lines) // 600)


def chinese(data):
    lines = [(m["role"], m["content"]) for chat in json_lines(data / "kdconv") for m in chat["messages"]]
    long = [(text[5:17], {place}) for place, (_, text) in enumerate(lines) if len(text) > 40]
    yield Sample(lines, long[:100])


class Bm25:
    def __init__(self, sample, costs):
        self.documents = [Counter(self.words(f"{speaker} {text}")) for speaker, text in sample.lines]
        self.frequency = Counter(word for document in self.documents for word in document)
        average = fmean(document.total() for document in self.documents)
        self.norms = [1.2 * (0.25 + 0.75 * document.total() / average) for document in self.documents]
        self.costs, self.budget = costs, sample.budget

    @staticmethod
    def words(text):
        return re.findall(r"[\u4e00-\u9fff]|[^\W\u4e00-\u9fff]+", text.lower())

    def order(self, question):
        size, scores = len(self.documents), Counter()
        for word in self.words(question):
            idf = math.log(1 + (size - self.frequency[word] + 0.5) / (self.frequency[word] + 0.5))
            for place, document in enumerate(self.documents):
                if word in document:
                    scores[place] += idf * document[word] / (document[word] + self.norms[place])
        return [place for place, _ in scores.most_common()]

    def choose(self, order, neighbours):
        chosen, left = set(), self.budget
        for hit in order:
            around = range(max(hit - neighbours, 0), min(hit + neighbours + 1, len(self.costs)))
            for place in sorted(around, key=lambda place: abs(place - hit)):
                if place not in chosen and self.costs[place] <= left:
                    chosen.add(place)
                    left -= self.costs[place]
        return chosen


def measure(space, sample, as_label):
    """For each question, the recall of search and then of each baseline."""
    messages = [
        {"role": "user"} | ({"content": f"{name}: {text}"} if as_label else {"name": name, "content": text})
        for name, text in sample.lines
    ]
    for start in range(0, len(messages), 1000):
        space.append(*messages[start : start + 1000])
    costs = [entry["tokens"] for entry in space.log()]
    baseline, weights = Bm25(sample, costs), costs if sample.by_tokens else [1] * len(costs)
    for question, evidence in sample.questions:
        found = ok(space.get("/search", params={"q": question, "max_tokens": sample.budget}))["data"]
        assert sum(entry["tokens"] for entry in found) <= sample.budget
        order = baseline.order(question)
        choices = [{entry["seq"] - 1 for entry in found}, *(baseline.choose(order, n) for n in NEIGHBOURS)]
        yield [
            sum(weights[n] for n in evidence & chosen) / sum(weights[n] for n in evidence)
            for chosen in choices
        ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds qmsum/ and kdconv/")
    data = parser.parse_args().data
    sets = {
        "Meetings": list(meetings(data)),
        "Chats": list(chats(CHATS)),
        "Held-out chats": list(chats(CHATS / "held-out")),
        "Chinese": list(chinese(data)),
    }
    print("| Data | Speaker in | Questions | Memspace | BM25 | BM25, 1 neighbour | BM25, 5 neighbours |")
    print("|---" * 7 + "|")
    with Server() as server:
        space = server.make_space(summarize=False)
        for title, samples in sets.items():
            for as_label in (False, True):
                rows = [row for s in samples for row in measure(space.at(thread_id=unique()), s, as_label)]
                figures = " | ".join(f"{fmean(column):.1%}" for column in zip(*rows, strict=True))
                print(
                    f"| {title} | {'content' if as_label else 'name'} | {len(rows)} | {figures} |", flush=True
                )


if __name__ == "__main__":
    main()

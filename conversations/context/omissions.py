"""Names every message that is neither verbatim in a context nor covered by its summary."""

from collections.abc import Iterable, Iterator

from conversations.context.parts import Omitted

Span = tuple[int, int, str]  # from, to, and the reason; "" for messages that need none


def omitted(layers: Iterable[Iterable[Span]]) -> list[Omitted]:
    """Paints each layer's spans, which are in order and apart, over the layers before it."""
    picture: list[Span] = []
    for layer in layers:
        spans = [span for span in layer if span[0] <= span[1]]
        picture = sorted([*_uncovered(picture, spans), *spans])
    result: list[Omitted] = []
    for first, last, reason in picture:
        if result and result[-1].to_seq + 1 == first and result[-1].reason == reason:
            result[-1].to_seq = last
        elif reason:
            result.append(Omitted(first, last, reason))
    return result


def runs(seqs: Iterable[int]) -> Iterator[Span]:
    """Rising seqs as spans that need no reason."""
    first = last = -1
    for seq in seqs:
        if seq != last + 1:
            if first > 0:
                yield first, last, ""
            first = seq
        last = seq
    if first > 0:
        yield first, last, ""


def _uncovered(below: list[Span], above: list[Span]) -> Iterator[Span]:
    position = 0
    for first, last, reason in below:
        while position < len(above) and above[position][0] <= last:
            start, end, _ = above[position]
            if start > first:
                yield first, start - 1, reason
            first = max(first, end + 1)
            if end > last:
                break
            position += 1
        if first <= last:
            yield first, last, reason

from summarizer.lanes import Lanes


def test_a_space_with_a_backlog_gives_way_to_another():
    lanes, taken = Lanes(threads=6), []
    for n in range(10):
        lanes.enter(1, [f"busy-{n}"])
        taken.append(lanes.next(1))
    assert taken == ["busy-0", "busy-1", "busy-2", "busy-3", *[None] * 6]
    lanes.enter(2, ["quiet"])
    assert lanes.next(2) == "quiet"
    assert [lanes.next(1) for _ in range(3)] == [None, None, "busy-4"]

"""Makes ADK's prompt follow the context, while the session still holds every event.

Rewind and ADK's web UI need the whole log. ADK leaves out of a prompt whatever a compaction event covers, so
each part of the log that the context does not hold as written gets one. They are made at each read, and are
never stored.
"""

import math
import time

from google.adk.events import Event, EventActions
from google.adk.events.event_actions import EventCompaction
from google.genai import types

from memspace.types import Context

ID_PREFIX = "memspace-"
LEFT_OUT = "[Earlier messages are left out here.]"
UNFITTING = ("window", "backlog")


def compacted(log: list[Event], context: Context, shown: list[Event]) -> list[Event]:
    """`log` holds seq 1 onward, and `shown` is the context's messages."""
    start = context.recent.from_seq - 1 if context.recent else len(log)
    recent_ids = {event.id for event in log[start:]}
    lead = next((index for index, event in enumerate(shown) if event.id in recent_ids), len(shown))
    hidden = []
    if start and (lead or any(gap.reason != "rewound" and gap.from_seq <= start for gap in context.omitted)):
        hidden.append((0, start, _as_history(shown[:lead])))
    repaired = {event.id: event for event in shown[lead:]}
    for gap in context.omitted:
        if gap.from_seq <= start:
            continue
        if gap.reason in UNFITTING:
            hidden.append((gap.from_seq - 1, gap.to_seq, _as_history([])))
        elif gap.reason == "clipped":
            for index in range(gap.from_seq - 1, min(gap.to_seq, len(log))):
                # ADK puts a hidden call back for the sake of its result, so calls cannot be replaced.
                if (
                    (event := repaired.get(log[index].id))
                    and event.content
                    and not event.get_function_calls()
                ):
                    hidden.append((index, index + 1, event.content))
    events = list(log)
    for first, end, content in reversed(hidden):
        if log[first:end] and (covering := _covering(log, first, end, content)):
            events.insert(end, covering)
    return events


def is_made_up(event: Event) -> bool:
    return event.actions.compaction is not None and event.id.startswith(ID_PREFIX)


def _covering(log: list[Event], first: int, end: int, content: types.Content) -> Event | None:
    """ADK hides by timestamp. Where clocks disagree with the log's order, hide too little, never too much."""
    times = [event.timestamp for event in log]
    floor = math.nextafter(max(times[:first], default=-math.inf), math.inf)
    ceiling = math.nextafter(min([*times[end:], time.time()]), -math.inf)
    until = min(max(times[first:end]), ceiling)
    since = max(min(times[first:end]), floor)
    if first and since > until:
        return None
    name = f"{ID_PREFIX}{first + 1}-{end}"
    compaction = EventCompaction(start_timestamp=since, end_timestamp=until, compacted_content=content)
    actions = EventActions(compaction=compaction)
    return Event(id=name, invocation_id=name, author="user", timestamp=until, actions=actions)


def _as_history(events: list[Event]) -> types.Content:
    """Pinned events, the summary and a repeated request as one user message, which can hold no calls."""
    parts = []
    for event in events:
        for part in (event.content.parts or []) if event.content else []:
            function = part.function_call or part.function_response
            text = function.model_dump_json(exclude_none=True) if function else part.text
            if text is None:
                parts.append(part)
            elif not part.thought:
                parts.append(types.Part(text=text if event.author == "user" else f"[{event.author}] {text}"))
    return types.Content(role="user", parts=parts or [types.Part(text=LEFT_OUT)])

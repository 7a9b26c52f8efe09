"""How the index is divided. These are stored formats: a change needs a migration that empties it."""

BLOCK = 2048  # messages
PAGES = 256  # of postings, in a full block
FRONT = PAGES  # the page that describes a block's messages
SIZE = PAGES + 1  # the page that says how many messages the block has so far

# Until this much is new, reading it again at each search is cheaper than saving the block.
SAVE_MESSAGES = 128
SAVE_TOKENS = 8000


def block_of(seq: int) -> int:
    return (seq - 1) // BLOCK

"""How the index is divided. These are stored formats: a change needs a migration that empties it."""

BLOCK = 2048  # messages
PAGES = 256  # of postings, in a full block
FRONT = PAGES  # the page that describes a block's messages
FULL = PAGES + 1  # a page whose presence says that the block is full


def block_of(seq: int) -> int:
    return (seq - 1) // BLOCK

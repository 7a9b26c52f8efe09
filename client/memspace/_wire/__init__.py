"""Everything between a method and the network.

Each call is written once, as a generator that yields what it needs done (a request, a pause) and is sent the
outcome. `Blocking` drives such a generator with urllib3, `Awaiting` with aiohttp.
"""

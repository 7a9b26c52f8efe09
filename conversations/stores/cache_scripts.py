"""The Lua behind the `both` store. One hash holds a conversation's cached state:

    stamp      Redis's run id, the cache generation and the space's settings; any other stamp is void
    view       the view as a reader filled it, and t1, t2... the batches appended since
    revision   present only beside a view
    head       the newest head; with no view, only a hint that lets a writer skip a query
    writers    the writes under way, each with a deadline; while there is one, reads go to the database
    fill       the ticket of a reader that missed; a write tears it up, so that old data is never filled in

Each script takes the run id, the rest of the stamp, and a token.
"""

from conversations.stores.link import Script

LIFETIME = 3600
WRITE_DEADLINE = 10
MOST_BATCHES = 48

COMMON = f"""
local key, stamp, token = KEYS[1], ARGV[1] .. ARGV[2], ARGV[3]
local lifetime, deadline, most_batches = {LIFETIME}, {WRITE_DEADLINE}, {MOST_BATCHES}
local held = redis.call('HMGET', key, 'stamp', 'writers', 'revision')
local revision = held[1] == stamp and held[3]
local writers = held[2] and cjson.decode(held[2]) or {{}}
local function now() return tonumber(redis.call('TIME')[1]) end
local function clear()
  redis.call('DEL', key)
  if next(writers) then
    redis.call('HSET', key, 'writers', cjson.encode(writers))
    redis.call('EXPIRE', key, lifetime)
  end
end
"""

# Answers 1 for a known revision, 0 for "ask the database", a ticket for "and then fill", or the whole hash.
READ = Script(
    COMMON
    + """
if held[2] then
  local time, died = now(), false
  for writer, until_ in pairs(writers) do
    if until_ < time then writers[writer], died = nil, true end
  end
  if died then clear() end
  return 0
end
if revision == ARGV[4] then return 1 end
if revision then return redis.call('HGETALL', key) end
if redis.call('HSETNX', key, 'fill', token) == 1 then redis.call('EXPIRE', key, lifetime) end
return redis.call('HGET', key, 'fill')
"""
)

FILL = Script(
    COMMON
    + """
if held[2] or redis.call('HGET', key, 'fill') ~= token then return 0 end
redis.call('DEL', key)
if ARGV[4] then
  redis.call('HSET', key, 'stamp', stamp, 'revision', ARGV[4], 'head', ARGV[5], 'view', ARGV[6])
  redis.call('EXPIRE', key, lifetime)
end
return 1
"""
)


def for_each_key(source: str) -> Script:
    """Runs `source` on every key, and answers with a list. `own` is where that key's four arguments start."""
    return Script(f"""
local function one(KEYS, own) {COMMON} {source} end
local replies = {{}}
for n, each in ipairs(KEYS) do replies[n] = one({{each}}, 4 * n) or false end
return replies
""")


BEGIN = for_each_key("""
writers[token] = now() + deadline
redis.call('HSET', key, 'writers', cjson.encode(writers))
redis.call('EXPIRE', key, lifetime)
return held[1] == stamp and redis.call('HGET', key, 'head')
""")

# Takes the revision that an append built on ('' for any other change), the new revision, head and batch.
# If they are missing or blank, the entry is only emptied.
FINISH = for_each_key("""
local base, new_revision, head, entries = unpack(ARGV, own, own + 3)
writers[token] = nil
if revision and revision == base and redis.call('HLEN', key) < most_batches then
  local batch = 't' .. redis.call('HINCRBY', key, 'n', 1)
  redis.call('HSET', key, 'revision', new_revision, 'head', head, batch, entries)
  if next(writers) then redis.call('HSET', key, 'writers', cjson.encode(writers))
  else redis.call('HDEL', key, 'writers') end
else
  clear()
  if head and head ~= '' then
    redis.call('HSET', key, 'stamp', stamp, 'head', head)
    redis.call('EXPIRE', key, lifetime)
  end
end
""")

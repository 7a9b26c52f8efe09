"""The Lua behind the `redis` store. ARGV[2] is the space's prefix, which every name here is under."""

from conversations.stores.link import Script

COMMON = """
local prefix = ARGV[2]
local function call(command, name, ...) return redis.call(command, prefix .. name, ...) end
local function unlock()
  if call('GET', 'lock:' .. ARGV[3]) == ARGV[4] then call('DEL', 'lock:' .. ARGV[3]) end
end
local function log_of(member) return 'log:' .. string.sub(member, 18) end
local function rarest_first(from)
  local sets = {unpack(ARGV, from)}
  table.sort(sets, function(a, b) return call('ZCARD', a) < call('ZCARD', b) end)
  return sets
end
local function in_all(member, sets)
  for i = 2, #sets do
    if not call('ZSCORE', sets[i], member) then return false end
  end
  return true
end
local function idle(member, before)
  local written = call('ZSCORE', 'written', member)
  return written and (before == '' or tonumber(written) < tonumber(before))
end
"""


def script(body: str, *, repeatable: bool = True) -> Script:
    return Script(COMMON + body, repeatable=repeatable)


# key, token. Answers 0 while another holds the lock, and otherwise the head.
LOCK = script("""
if not call('SET', 'lock:' .. ARGV[3], ARGV[4], 'NX', 'PX', 2000) then return 0 end
return call('HGET', 'log:' .. ARGV[3], 'head')
""")

UNLOCK = script("unlock()")

# key, token, the revision that was read, the receipt's digest, then each command after its length.
COMMIT = script(
    """
local current = (call('HGET', 'log:' .. ARGV[3], 'revision') or '0') == ARGV[5]
local commit = current and call('EXISTS', 'receipt:' .. ARGV[6]) == 0
local at = 7
while commit and at <= #ARGV do
  local length = tonumber(ARGV[at])
  call(unpack(ARGV, at + 1, at + length))
  at = at + length + 1
end
unlock()
return commit
""",
    repeatable=False,
)

# Members. One whose conversation was evicted is dropped from the sets that the sweeps read.
HEADS = script("""
local heads = {}
for i = 3, #ARGV do
  local head = call('HGET', log_of(ARGV[i]), 'head')
  if head then heads[#heads + 1] = head
  else call('ZREM', 'written', ARGV[i]); call('ZREM', 'due', ARGV[i]); call('ZREM', 'all', ARGV[i]) end
end
return heads
""")

# Keys.
HEADS_AT = script("""
local heads = {}
for i = 3, #ARGV do heads[#heads + 1] = call('HGET', 'log:' .. ARGV[i], 'head') or nil end
return heads
""")

# Where to start, how many, and the sets that a member must be in.
MATCH = script("""
local start, limit, sets, found = ARGV[3], tonumber(ARGV[4]), rarest_first(5), {}
repeat
  local page = call('ZREVRANGEBYLEX', sets[1], start, '-', 'LIMIT', 0, limit)
  for _, member in ipairs(page) do
    if #found < limit and in_all(member, sets) then found[#found + 1] = member end
    start = '(' .. member
  end
until #page < limit or #found == limit
return found
""")

# Two times, how many, and a seq that their logs must reach.
WRITTEN = script("""
local found = {}
for _, member in ipairs(call('ZREVRANGEBYSCORE', 'written', ARGV[4], ARGV[3], 'LIMIT', 0, 10 * ARGV[5])) do
  if #found < tonumber(ARGV[5]) and call('HEXISTS', log_of(member), ARGV[6]) == 1 then
    found[#found + 1] = member
  end
end
return found
""")

# The time that they must be idle since, or '', and the sets.
COUNT = script("""
local sets, count = rarest_first(4), 0
if #sets == 1 and ARGV[3] == '' then return call('ZCARD', sets[1]) end
for _, member in ipairs(call('ZRANGE', sets[1], 0, -1)) do
  if in_all(member, sets) and idle(member, ARGV[3]) then count = count + 1 end
end
return count
""")

# The time that they must be idle since, or '', and [member, id, own bag, sets] for each.
# Answers the positions of those that went.
DELETE = script("""
local gone = {}
for position, doomed in ipairs(cjson.decode(ARGV[4])) do
  local member, id, bag, sets = unpack(doomed)
  if idle(member, ARGV[3]) then
    for _, digest in ipairs(call('ZRANGE', 'receipts:' .. id, 0, -1)) do
      call('UNLINK', 'receipt:' .. digest)
    end
    for _, kind in ipairs({'segments:', 'journal:', 'receipts:'}) do call('UNLINK', kind .. id) end
    call('UNLINK', log_of(member))
    call('UNLINK', 'state:' .. bag)
    for _, set in ipairs({'written', 'due', unpack(sets)}) do call('ZREM', set, member) end
    gone[#gone + 1] = position
  end
end
return gone
""")

# A time, and the digests of shared bags. One that was made since then is spared.
DROP_BAGS = script("""
for i = 4, #ARGV do
  if tonumber(call('ZSCORE', 'bags:made', ARGV[i]) or 0) < tonumber(ARGV[3]) then
    call('UNLINK', 'state:' .. ARGV[i]); call('HDEL', 'bags', ARGV[i]); call('ZREM', 'bags:made', ARGV[i])
  end
end
""")

"""The word lists of search. A language that has none relies on how rare each word is in the conversation."""


def _listed(words: str) -> frozenset[str]:
    return frozenset(words.split())


STOP = _listed(
    """
    a about above after again all also am an and any are as at be because been before being between both but
    by ca can could did do does doing done down during each either few for from further had has have having he
    her here hers herself him himself his how i if in into is it its itself just me might more most much
    must my myself no nor not now of off on once only onto or other our ours out over own same shall she
    should so some such than that the their theirs them themselves then there these they this those through
    to too toward towards under until up upon us very was we were what when where whether which while who whom
    whose why will with within wo would you your yours yourself
    的 了 吗 呢 吧 啊 呀 是 在 有 和 我 你 他 她 它 这 那 哪 什 么 个
    们 谁 怎 什么 怎么 哪里 哪个 多少 是什 是多 在哪
    です ます すか した まし でし どこ いつ
    """
)

# Words that ask for a whole discussion rather than one fact.
BROAD = _listed(
    """
    summarize summarise summarized summary recap overview discuss discussed discusses discussing discussion
    discussions debate debated conclusion conclusions conclude concluded opinion opinions presentation
    总结 讨论 概括 要約 議論
    """
)

# Words that frame a question, and that its answer seldom repeats.
FRAMING = BROAD | _listed(
    """
    think thinks thought say says said saying tell told talk talked talking mention mentioned mentions
    describe described explain explained suggest suggested suggestion suggestions propose proposed proposal
    recommend recommended agree agreed disagree disagreed decide decided decision decisions view views
    regarding concerning according kind kinds type types sort many likely group team meeting members remember
    recall remind please
    """
)

FIRST_PERSON = _listed("i me my we our 我 私 僕")

# Words that place an event in time, which is what a question with "when" needs.
TIME = _listed(
    """
    yesterday today tonight tomorrow ago last next recently since week weeks weekend month months year years
    monday tuesday wednesday thursday friday saturday sunday january february march april june july august
    september october november december spring summer autumn winter
    """
)

TITLES = _listed("mr mrs ms dr prof sir hon right the am mp")

# A question has "did ... buy" where its answer has "bought", which no suffix rule can join.
_FORMS = """
    become became, begin began begun, break broke broken, bring brought, build built, buy bought,
    catch caught, child children kid kids, choose chose chosen, come came, dig dug, draw drew drawn,
    drink drank drunk, drive drove driven, eat ate eaten, fall fell fallen, feed fed, feel felt,
    fight fought, find found, fly flew flown, foot feet, forget forgot forgotten, freeze froze frozen,
    get got gotten, give gave given, go went gone goes, grow grew grown, hang hung, hear heard,
    hide hid hidden, hold held, keep kept, know knew known, lead led, learn learnt, leave left, lend lent,
    lose lost, make made, man men, mean meant, meet met, mouse mice, pay paid, ride rode ridden,
    run ran, see saw seen, sell sold, send sent, shoot shot, show shown, sing sang sung, sit sat,
    sleep slept, speak spoke spoken, spend spent, stand stood, steal stole stolen, swim swam swum,
    take took taken, teach taught, throw threw thrown, tooth teeth, understand understood,
    wake woke woken, wear wore worn, wife wives, win won, woman women, write wrote written,
    mother mom mum moms, father dad dads, grandmother grandma, grandfather grandpa,
    favorite favourite fave fav, color colour colours, photo photos pic pics photograph photographs
"""
IRREGULAR = {form: base for base, *forms in map(str.split, _FORMS.split(",")) for form in forms}

"""English words that have a value, or a place in an order."""

_UNITS = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen
fifteen sixteen seventeen eighteen nineteen"""
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_ORDINALS = "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth"

CARDINALS = {
    **{word: value for value, word in enumerate(_UNITS.split())},
    **{word: 10 * tens for tens, word in enumerate(_TENS.split(), 2)},
}
NUMBERS = {
    **CARDINALS,
    **{word: value for value, word in enumerate(_ORDINALS.split(), 1)},
    **{"twice": 2, "dozen": 12, "noon": 12},
    **{"hundred": 10**2, "thousand": 10**3, "million": 10**6, "billion": 10**9},
}
MONTHS = """january february march april may june july august september october november
december""".split()
WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday".split()

"""The rules that find the names of people, places and things, as patterns in RE2's syntax.

They work on a sentence's tags, a letter for each word:

    d determiner   h "her"      o pronoun      p preposition  t "to"         f "of"
    x be, have     q do, will   & "and"        j "then"       c other        P "'s"
    s "north", which is part of a name only before a noun     l "van"        L "left"
    I "outside"    H "home"     M capitalised  n noun, or unknown            N plural
    a adjective    r adverb     g "-ing"       B verb         Z "-s" verb    v past verb
    b, z, w  as B, Z and v, but a noun too     W "who", which may be a pronoun
    K "can"        R "round"    D a number     U a word in a script with no capitals

and bring in A, which begins a name, J, which joins two, and E, a verb whose subject is left out.
"""

from glt_tf.tasks.stories.text import TITLE, TITLE_STOP

TAG_ORDER = "ndoptfxq&,jcsarBZvgbzwE"  # those that are left once each name is one token
# On a sentence's text, in order. They leave words and commas between spaces.
WORDS = (
    (rf"{TITLE}\x01?\.?(\s)", rf"\1{TITLE_STOP}\2"),
    (r"\b([Ww])on['\x{2019}]t\b", r"\1ill not"),
    (r"\b([Cc]an)['\x{2019}]t\b", r"\1 not"),
    (r"n['\x{2019}]t\b", " not"),
    *((rf"['\x{{2019}}]{short}\b", f" {x}") for short, x in (("ll", "will"), ("d", "had"))),
    *((rf"['\x{{2019}}]{x[1:]}\b", f" {x}") for x in ("are", "am")),
    (r"['\x{2019}]ve\b", " have"),
    (r"['\x{2019}]s($|[^\pL\pN])", " \x02\\1"),
    (r"(^| )['\x{2018}]([^'\x{2019}]*s)['\x{2019}] ", r"\1\2 "),  # A closing quote owns nothing.
    (r"s['\x{2019}] ", "s \x03 "),
    (r"[,:()\x{2013}\x{2014}\x{3001}\x{ff0c}]| -+ ", " , "),
    (r"[^\pL\pN\pM\x01-\x03,'\x{2019}\x{200c}\x{200d}\x{b7}\x{30fb}-]+", " "),
    (r"(^| )['\x{2019}-]+|['\x{2019}-]+( |$)", " "),
    (r"\x02", "'s"),
    (r"\x03", "'"),
)
# A reply is often a bare name.
REPLY_TAGS = (
    (r"(^|[,&])[avgBr]", r"\1A"),
    (r"[bw]", "n"),
    (r"[zZ]", "N"),
    (r"([ns])[gU]", r"\1n"),
    (r"^sn", "An"),
)
# In order. None changes the length.
TAGS = (
    (r"Ml(l?M)", r"MM\1"),
    (r"MlM", "MMM"),
    (r"l", "n"),
    (r"(d[nabs]+)U", r"\1n"),
    (r"U", "M"),
    (r"MD", "MM"),
    (r"D", "n"),
    (r"^pM(M+[vwzZ])", r"pH\1"),
    (r"([,nNMb])W", r"\1o"),
    (r"W", "c"),
    (r"([dh][anbg]*)K([^bBrcxM]|$)", r"\1n\2"),
    (r"K", "q"),
    (r"dR", "da"),
    (r"R([dhoM])", r"p\1"),
    (r"R", "c"),
    (r"dL", "ds"),
    (r"L", "v"),
    (r"dI", "dn"),
    (r"I([dMh])", r"p\1"),
    (r"I", "H"),
    (r"h([nNabzwM]|s[nNab]|g[nNbz])", r"d\1"),
    (r"h", "o"),
    (r"([nNbzM])P(s?[nNabzw])", r"\1J\2"),
    (r"Js", "Ja"),
    (r"([pt]d[nb]+)P", r"\1n"),  # "to the baker's"
    (r"P", "x"),
    # The first word is capitalised whatever it is.
    (r"^[nab]M", "MM"),
    (r"^[abM]([nNb]*)[zN]x", r"A\1Nx"),
    (r"^[abM]([nb]+x)", r"A\1"),
    (r"^[zZ]([vwx&])", r"N\1"),
    (r"^[abBw]([vwxzZ&])", r"n\1"),
    # After a determiner, any word begins a name.
    (r"ds([nNabzwgM])", r"da\1"),
    (r"dM([nNb])", r"da\1"),
    (r"([dfJ])[avgB]", r"\1A"),
    (r"d[rqH]", "dA"),
    (r"([dfJ])[bw]", r"\1n"),
    (r"([dfpJ])[zZ]", r"\1N"),
    (r"(Aa*)[vgs]([nNbzw])", r"\1a\2"),
    (r"^dAw([^xv])", r"dnv\1"),
    (r"(Aa*)w([^d]|$)", r"\1n\2"),
    (r"dAH", "dAn"),
    (r"([pt]d)N([nb])", r"\1A\2"),  # "the sports hall"
    (r"([pt]d[An][an]*)g(b)([^dho]|$)", r"\1n\2\3"),
    (r"((?:^|[,j])d[An][an]*)b([dho])", r"\1v\2"),  # "The cook set the pan down"
    (r"pb([^dho]|$)", r"pn\1"),
    # "The dog walks" has a verb, and "took the car keys" has none.
    (r"([ptfJvwzZgBb]d?[An][anb]*)z", r"\1N"),
    (r"([ptfJvwzZgBb]d?[An][anb]*)w", r"\1n"),
    (r"([ptvw]d[An][anb]*)B([^dho]|$)", r"\1n\2"),
    (r"(^(?:c*x)?d[An][anb]*)g([nb][xs])", r"\1n\2"),
    (r"(fd[An][anb]*)g([nb]$)", r"\1n\2"),
    (r"([vZzB])z", r"\1N"),
    (r"(^c*xd[An][anb]*)z", r"\1N"),
    (r"([An][anb]*)z([xv])", r"\1N\2"),
    (r"([,&]d[An][anb]*)z([,&]|$)", r"\1N\2"),
    (r"([An][anb]*)[gw](x|$)", r"\1n\2"),
    (r"^((?:c[csn]*)?qd?[An][anbfN]*)b([^nNbzBZ]|$)", r"\1B\2"),
    (r"(x[rc]*)v([,&]|$)", r"\1a\2"),
    (r"([&,j][rcj]*)[vwzZg]", r"\1E"),
)
_NOUNS = r"(?:Aa*[nb]*N?|n[nb]*N?|N|M+|H)"
NAME = rf"{_NOUNS}(?:[Jf]{_NOUNS})?"

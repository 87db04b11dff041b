"""The arrays that the span CAN reads, and the spans that it may answer with.

A token is a row of `COLUMNS` numbers. A node is a token that an answer may begin or end with: any
but punctuation and the few words in `words.LINKING`.
"""

# The word's id, where 0 pads; its part of speech in the dictionary; its case, or its kind of number
# or mark; the gender that it shows, which is odd if male and 0 if none; hashes of it in lower case
# and of its stem; its sentence in a story, or 1 in a reply and 0 in a question; and 1 for a node.
WORD, TAG, SHAPE, GENDER, FORM, STEM, PART, IS_NODE = range(8)
COLUMNS = 8
TAGS, SHAPES, GENDERS = 32, 20, 7
VECTOR_SIZE = 128
MAX_SPAN = 12  # nodes. The span from node n with m more nodes has the index n * MAX_SPAN + m.
MAX_TOKENS = 1 << 14  # in the part of a story that is read
MAX_QUERY_TOKENS = 256  # in a question, and in a reply

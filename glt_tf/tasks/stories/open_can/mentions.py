"""The arrays that the open CAN reads. A mention is a place in a story where something is named."""

# A token is a word's id times `TAGS`, plus the place of its part of speech among the tags.
TAGS = 32
# A name is its main noun's id, and has one of the last tags: its kind.
KINDS = MALE, FEMALE, NAME, THING, PLURAL, FURNITURE = range(TAGS - 6, TAGS)
# A mention's columns. The last four are ids of words, by which "the barn" meets "the old barn".
SENTENCE, WORD, ENTITY, IS_PRONOUN, WHOLE, FIRST, LAST, TAIL = range(8)
COLUMNS = 8
QUERY_SENTENCES = 2  # The question and the reply come before the story.
QUERY_MENTIONS = 16  # the rows for theirs
MAX_MENTIONS = 768  # in the part of a story that is read
VECTOR_SIZE = 64
STEADY = 293  # The very first words are function words, which dropout leaves alone.
TAUGHT = 640  # The first words have a learned vector beside their pretrained one.

"""What the reader can say of a word, and the ways to read an answer off a tree's root."""

# A word that is SILENT goes with the next leaf of the chart, and one that is JOINED with the last.
# ANY stands for every box, and WHOLE for the one that is the whole picture.
ROLES = ("silent", "joined", "name", "value", "relation", "any", "whole")
SILENT, JOINED, NAME, VALUE, RELATION, ANY, WHOLE = range(len(ROLES))

# In "is the man in a hat smiling", "smiling" is ASKED. The rest is taken for granted: "in a hat" is
# GIVEN, and "man" is a DEFINITE noun, or a SINGLE one as it should fit one box.
ASKED, GIVEN, DEFINITE, SINGLE = range(4)

# In "is the dog black or white", each colour belongs to one part and "dog" to all. 0 is all.
PARTS = 3

TRUTHS = ("any", "both", "none", "more", "reaches", "alike", "unlike")
READINGS = (*TRUTHS, "choice", "count", "name", "value", "common", "personal", "beyond")
OF_TWO = ("more", "alike", "unlike", "choice", "common")  # They need two parts.
REASONS = {
    "personal": "The model does not say who someone is, or guess at their race, origin or faith.",
    "beyond": "The model cannot tell that. Ask in English about things, their looks and places.",
}
COMPARED = ("color", "material", "shape")  # the keys in which two things can be alike
MAX_WORDS = 48
MOST_COUNTED = 20
MAX_BYTES, MAX_LEAVES = 1000, 12
MAX_NEW_WORDS = 8  # in a question. Each takes the text towers a tenth of a second.
NOT_FOUND = "The model found no "

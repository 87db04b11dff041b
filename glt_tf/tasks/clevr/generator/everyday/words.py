"""Everyday words for CLEVR's world. A word that is listed several times is said more often."""

from glt_tf.tasks.clevr.generator.wording import Lexicon

_SYNONYMS = {
    "small": "small, small, small, small, small, tiny, tiny, smaller, little",
    "large": "large, large, large, large, large, big, big, larger, bigger",
    "gray": "gray, gray, gray, silver",
    "yellow": "yellow, yellow, yellow, yellow, yellow, gold, gold, golden",
    "cyan": "cyan, cyan, cyan, cyan, cyan, cyan, cyan, teal, teal, aqua, turquoise, light blue",
    "brown": "brown, " * 15 + "bronze, tan, copper, orange, gold",
    "purple": "purple, purple, purple, purple, purple, purple, purple, purple, violet, pink",
    "rubber": "rubber, " * 4 + "matte, " * 5 + "dull, non metallic",
    "metal": "metal, metal, metal, metallic, metallic, metallic, shiny, shiny, shiny, reflective",
    "cube": "cube, cube, cube, cube, cube, cube, block, block, block, square, square object, box",
    "sphere": "sphere, " * 11 + "ball, " * 8 + "round object, " * 2 + "circle, circle, orb",
    "cylinder": "cylinder, " * 10 + "cylindrical object, cylinder shape",
    "thing": "object, object, object, object, object, thing, thing, thing, item, item, shape",
}
LEXICON = Lexicon(
    {name: tuple(words.split(", ")) for name, words in _SYNONYMS.items()},
    columns=120,
    shape_adjectives={
        "cube": ("cubes", "a cube", "a cube", "square", "cube shaped"),
        "sphere": ("spheres", "a sphere", "a ball", "round", "spherical", "circular"),
        "cylinder": ("cylinders", "a cylinder", "a cylinder", "cylindrical"),
    },
)

THINGS = "(objects | objects | objects | items | things | shapes)"
HERE = "( | | | | in (the | this) (picture | image | photo | scene | group))"
SHOWN = f"(there | there | there {HERE} | (shown | present | pictured | visible | here |) {HERE})"
HOW_MANY = "(how many | how many | how many | how many | what number of | how many total)"
THAT_IS = "( | | that is | which is)"
IS_NOT = "(is not | is not | isn t)"
ARE_NOT = "(are not | are not | aren t)"
NAMES = {
    "color": "color",
    "shape": "shape",
    "size": "size",
    "material": "(material | material | material | material | finish | texture)",
}

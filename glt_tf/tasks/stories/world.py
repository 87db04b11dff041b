"""People who move about and carry things, in bAbI's words."""

import dataclasses
import random
from collections.abc import Sequence

PLACES = ("bathroom", "bedroom", "garden", "hallway", "kitchen", "office")
_MOVES = ("moved to", "went to", "journeyed to", "travelled to", "went back to")
_TAKES = ("got", "took", "grabbed", "picked up")
_DROPS = ("dropped", "left", "discarded", "put down")


@dataclasses.dataclass
class World:
    """Each action adds a sentence to `story`."""

    rng: random.Random
    story: list[str] = dataclasses.field(default_factory=list)
    places: dict[str, str] = dataclasses.field(default_factory=dict)  # of people and of things
    holders: dict[str, str] = dataclasses.field(default_factory=dict)
    trails: dict[str, list[str]] = dataclasses.field(default_factory=dict)  # where things have been

    def move(self, person: str) -> None:
        place = self.rng.choice([p for p in PLACES if p != self.places.get(person)])
        self.story.append(f"{person} {self.rng.choice(_MOVES)} the {place}.")
        self.places[person] = place
        for thing in self.carried(person):
            self.places[thing] = place
            self.trails[thing].append(place)

    def handle(self, person: str, things: Sequence[str], drop_chance: float = 0.5) -> bool:
        """Takes or drops something, if there is anything at hand."""
        here, held = self.places.get(person), self.carried(person)
        free = [t for t in things if t not in self.holders and self.places.get(t, here) == here]
        if held and (not free or self.rng.random() < drop_chance):
            thing, verbs = self.rng.choice(held), _DROPS
            del self.holders[thing]
        elif free:
            thing, verbs = self.rng.choice(free), _TAKES
            self.holders[thing] = person
            self.trails.setdefault(thing, [here] if here else [])
        else:
            return False
        if here:
            self.places[thing] = here
        there = self.rng.choice(("", "", " there"))
        self.story.append(f"{person} {self.rng.choice(verbs)} the {thing}{there}.")
        return True

    def carried(self, person: str) -> list[str]:
        return [thing for thing, holder in self.holders.items() if holder == person]

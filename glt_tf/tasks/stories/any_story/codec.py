"""Batches for the open CAN, which compares all pairs of a story's mentions."""

from glt_tf.tasks.stories.any_story.mentions import MAX_MENTIONS
from glt_tf.tasks.stories.codec import StoryCodec, StoryRow

_TRACE_COST = 4  # times the cells of an answer alone


class OpenStoryCodec(StoryCodec):
    def size(self, row: StoryRow, trees: bool) -> tuple[int, ...]:
        mentions = min(sum(map(len, row.story)) // 8, MAX_MENTIONS) + 16
        return (mentions**2 * (_TRACE_COST if trees else 1),)

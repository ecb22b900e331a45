"""The scale of scores."""

TOP_SCORE = 7
# A score counts as right if it is no further than this from the human one.
TOLERANCE = 2

"""Named random choices, most of which fall alike for the two schemas of a pair."""

import hashlib

A, B = "A", "B"


class Dice:
    """A choice depends only on the seed and its key, so changing one leaves the others as they are.

    B makes a share of the choices anew, but none that is fixed.
    """

    def __init__(self, seed):
        self.seed = seed
        self.share = (0.04, 0.1, 0.2, 0.4)[seed % 4]

    def _roll(self, *key):
        digest = hashlib.blake2b(repr((self.seed, key)).encode(), digest_size=4).digest()
        return int.from_bytes(digest, "big") / 2 ** 32

    def changes(self, key):
        return self._roll("changes", key) < self.share

    def pick(self, side, key, options, fixed=False):
        """One of the options. Those that have a key keep their luck when others come and go."""
        anew = side == B and not fixed and self.changes(key)
        return max(enumerate(options),
                   key=lambda pair: self._roll(anew, key, getattr(pair[1], "key", pair[0])))[1]

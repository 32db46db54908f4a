"""Nearly valid input for a parser."""

import random
from collections.abc import Sequence


def mangle(rng: random.Random, texts: Sequence[str]) -> str:
    """One of the texts, with up to three stretches replaced by pieces of any."""
    text = rng.choice(texts)
    for _ in range(rng.randint(1, 3)):
        donor, at = rng.choice(texts), rng.randint(0, len(text))
        piece = donor[rng.randrange(len(donor)) :][: rng.randint(0, 3)]
        text = text[:at] + piece + text[at + rng.randint(0, 2) :]
    return text or " "

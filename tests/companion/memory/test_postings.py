import random

from companion.memory.postings import Postings


def test_rows_are_found_however_they_were_replaced_and_sorted():
    postings, held, chance = Postings(), {}, random.Random(1)
    for _ in range(4000):
        row = chance.randrange(1000)
        held[row] = {
            2**32 - term: chance.choice([0.5, 1.0]) for term in chance.sample(range(1, 50), chance.randrange(20))
        }
        postings.put(row, held[row])
        postings.tidy()
    for term in range(2**32 - 50, 2**32):
        assert sorted(zip(*postings.holding(term), strict=True)) == sorted(
            (row, weights[term]) for row, weights in held.items() if term in weights
        )

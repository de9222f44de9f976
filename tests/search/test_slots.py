import numpy as np

import jtc
from jtc.grid.axis import Axis
from jtc.search.slots import Slots

WORDS = [f"ligand {number}" for number in range(400)]


def test_only_neighbouring_numbers_share_a_slot():
    slots = Slots(Axis.of("depth", [None, *range(90, 0, -1)]), 10).of_level
    assert slots.tolist() == [9, *np.repeat(range(8, -1, -1), 10)]


def test_tried_words_keep_slots_of_their_own_until_the_worst_must_share():
    slots = Slots(Axis.of("ligand", WORDS), 6)
    slots.update(np.array([7, 8, 7, 300]))
    first = slots.of_level.copy()
    assert len({*first[[7, 8, 300, 0]]}) == 4 and (first == first[0]).sum() == 397
    slots.update(np.array([9, 10, 300, 7, 8, 11]))
    assert (slots.of_level[[7, 300]] == first[[7, 300]]).all()
    assert slots.of_level[8] == slots.of_level[11] and len({*slots.of_level[[9, 10, 300, 7, 8, 0]]}) == 6


def test_a_search_tells_a_good_word_from_the_one_listed_beside_it():
    def value(params):
        return 5.0 * (params["ligand"] == WORDS[201]) + 0.1 * params["heat"]

    tried = [{"ligand": WORDS[level], "heat": heat} for level in range(196, 206) for heat in (0, 2)]
    grid = jtc.Grid({"ligand": WORDS, "heat": range(4)}, categorical="ligand")
    search = jtc.Search(grid, results=[(params, value(params)) for params in tried])
    assert [params["ligand"] for params in search.ask(2)] == [WORDS[201]] * 2

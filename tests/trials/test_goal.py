"""What each trial is worth, and which are best."""

import jtc
from jtc.trials.goal import Goal, one_per_cell
from jtc.trials.trial import Trial

GRID = jtc.Grid({"x": list(range(9))})
LOWEST = Goal.of(GRID, maximize=False)


def trial(x, state, value=None):
    return Trial((x,), state, {} if value is None else {"value": value})


def test_a_cell_has_the_mean_of_its_scores_though_it_also_failed():
    trials = [trial(0, "failed"), trial(0, "done", 1), trial(1, "failed"), trial(0, "done", 2)]
    assert one_per_cell([*trials, trial(1, "running")]) == [trial(0, "done", 1.5), trial(1, "failed")]


def test_a_pruned_trial_is_guessed_no_better_than_its_bound_and_never_wins():
    done = [trial(x, "done", value) for x, value in enumerate([2, 4, 9])]
    trials = [*done, trial(3, "pruned", 1), trial(4, "pruned", 7), trial(5, "pruned")]
    assert [each.values["value"] for each in LOWEST.valued(trials)[3:]] == [4, 7, 4]
    assert [bound for _, bound in LOWEST.bounds(trials, "value")] == [1, 4, 4]
    assert LOWEST.ranked(LOWEST.valued(trials)) == done


def test_a_censored_trial_teaches_its_limit_but_is_not_ranked():
    trials = [trial(0, "done", 3), trial(1, "censored", 1)]
    assert LOWEST.valued(trials)[1] == trial(1, "done", 1)
    assert LOWEST.ranked(trials) == trials[:1]

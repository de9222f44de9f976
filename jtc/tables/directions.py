"""Whether a higher score is better. Only a few names can go one way alone; of any other, jtc asks."""

import itertools
import re
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from jtc.doubts import Doubt
from jtc.tables import names
from jtc.tables.layouts import Layout
from jtc.tables.names import vocabulary
from jtc.tables.sheet import Sheet

# These go one way whatever they are of, as cifar_accuracy does.
_HIGH = names.SHARES - {"precision"} | vocabulary(
    "roc aucpr fscore mcc r2 rsquared bleu rouge psnr ssim throughput goodput speedup fps qps rps iops sharpe"
    " ipc vmaf silhouette"
)
_LOW = vocabulary(
    """
    error err mse rmse mae mape smape rmsle nrmse nll logloss mlogloss perplexity ppl wer cer fid regret
    brier latency ttft tpot walltime makespan cpi mpki aic bic ber eer
    """
)
_INSTANTS = vocabulary("ns us µs μs ms msec nanosecond microsecond millisecond")
# These turn with what they are of, as survival_time, weight_loss and byproduct_yield do.
_HIGH_ALONE = vocabulary(
    "yield conversion selectivity purity precision map kappa reward return profit bandwidth success win"
)
_LOW_ALONE = vocabulary("loss time runtime elapsed duration wall sec second cost memory mem")
_NEUTRAL = names.SPLITS | vocabulary(
    """
    mean avg average median best final last total overall max min peak p top at k macro micro weighted pct
    percent rate ratio usage metric fit inference infer exec execution run cpu gpu kernel real solve compute
    processing response epoch step episode net isolated clock s kb mb gb mib gib usd
    """
)
_TURNING = vocabulary(
    """
    minus inverse inv delta diff change drop gap gain reduction saved saving std sd stdev var variance of to
    until between life lifetime survival uptime hold retention idle sleep slack margin mm nm deg
    """
)
_PER_SECOND = re.compile(
    r"(sample|tok(en)?|im(g|age)|req(uest)?|op|it(er|em)?|step|frame|querie|row|msg|message|byte|[kmg]i?b)s?"
    r" (per )?s(ec(ond)?)?$|[kmg]bps$"
)


class Direction(NamedTuple):
    maximize: bool | None
    reason: str = ""


def of(target: str, sheet: Sheet, layout: Layout, values: np.ndarray) -> Direction:
    if target in sheet.maximize:
        return Direction(sheet.maximize[target], "as in the study")
    said, is_negated = by_name(target), np.nanmax(values) <= 0 and np.nanmin(values) < 0
    if layout.tool == "scikit-learn" and "_test_" in target.casefold() and (said is not False or is_negated):
        return Direction(True, "as with every scorer of scikit-learn")
    for label in [target, *(_labels(target, sheet) if names.is_generic(target) else ())]:
        # What is never above 0 may have been negated for an optimiser. Only a reward often is, as it stands.
        if (said := by_name(label)) is not None and (not is_negated or _may_be_negative(label)):
            return Direction(said, "by its name" if label == target else f"as it is {label}")
    return Direction(None)


def by_name(name: str) -> bool | None:
    """Whether higher is better, if the name leaves no doubt."""
    every = [*map(_stem, names.split(name))]
    said = [*map(_stem, names.split(re.sub(r"(?<=\w)\s*[([].*", "", name)))]
    if _TURNING.intersection(every) or re.match(r"\s*(1|100)?\s*[-−/]", name):
        return None
    if said[:1] in (["neg"], ["negative"]):
        way = by_name(" ".join(said[1:]))
        return None if way is None else not way
    if _PER_SECOND.search(" ".join(every)) and (_LOW | _LOW_ALONE).isdisjoint(said[:-1]):
        return True
    said = [word for word in itertools.takewhile("per".__ne__, said) if word and word not in _NEUTRAL]
    if said[-1:] == ["score"] and not _HIGH.isdisjoint(said[-2:]):
        said.pop()
    is_instant = not _INSTANTS.isdisjoint(every[-1:] + said[:1])
    if is_instant and (_HIGH | _HIGH_ALONE).isdisjoint(said):
        return False
    is_alone = len(said) == 1 or _LOW_ALONE.issuperset(said) or not names.SPLITS.isdisjoint(every)
    for way, sure, alone in ((True, _HIGH, _HIGH_ALONE), (False, _LOW, _LOW_ALONE)):
        if said and (said[-1] in sure or (is_alone and said[-1] in alone)):
            return way
    return None


def split(target: str) -> tuple[str, bool | None]:
    """The name in NAME, NAME:min or NAME:max, and whether higher is better, if it says."""
    name, _, way = map(str.strip, target.rpartition(":"))
    return (name, way.lower() == "max") if name and way.lower() in ("min", "max") else (target.strip(), None)


def known(maximize: Mapping[str, bool | None], hint: str = "") -> dict[str, bool]:
    """Asks for the direction of each target that has none."""
    unknown, answers = [name for name, way in maximize.items() if way is None], {}
    for ways in itertools.islice(itertools.product((True, False), repeat=len(unknown)), 4):
        chosen = {**maximize, **dict(zip(unknown, ways, strict=True))}
        meaning = " and ".join(f"a {'higher' if chosen[name] else 'lower'} {name}" for name in unknown)
        targets = [f"{name}:{'max' if way else 'min'}" for name, way in chosen.items()]
        answers[f"you want {meaning}"] = {"target": targets}
    if unknown:
        raise Doubt(f"Is a higher {', '.join(unknown)} better, or a lower?{hint}", answers, is_even=True)
    return {name: bool(way) for name, way in maximize.items()}


def _stem(word: str) -> str:
    """Without a plural's s or the digits of top5, unless they belong to it."""
    known = _HIGH | _LOW | _INSTANTS | _HIGH_ALONE | _LOW_ALONE | _NEUTRAL | _TURNING
    bare = word.rstrip("0123456789")
    return next((form for form in (word, bare, bare.removesuffix("s")) if form in known), bare and word)


def _may_be_negative(name: str) -> bool:
    return not {"neg", "negative", "reward", "return", "profit"}.isdisjoint(map(_stem, names.split(name)))


def _labels(target: str, sheet: Sheet) -> list[str]:
    """The target's unit, and the one metric or unit that a column gives for every row."""
    text = sheet.text
    heads = (
        name for name in text.columns if names.words(name) in (("metric",), ("unit",)) and name != target
    )
    constants = [cells.pop() for cells in ({*text.column(name)} - {""} for name in heads) if len(cells) == 1]
    return [*filter(None, [sheet.units.get(target)]), *constants]

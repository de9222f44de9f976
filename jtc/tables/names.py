"""What a column's name says of its role."""

import enum
import functools
import re
from typing import Literal


def vocabulary(text: str) -> frozenset[str]:
    return frozenset(text.split())


SHARES = vocabulary("acc accuracy auc auroc auprc precision recall f1 iou miou dice ndcg mrr")
_PORTIONS = vocabulary("yield conversion selectivity purity")
SPLITS = vocabulary("train training val valid validation test eval holdout cv oob dev")
_METRICS = SHARES | vocabulary(
    """
    aucpr prauc rocauc roc ap prec sensitivity sens specificity fscore fmeasure mcc kappa r2 rsq rsquared map
    hits bleu rouge meteor psnr ssim reward return fitness yield conversion selectivity purity ee throughput
    tput goodput speedup fps qps rps tps iops ops flops gflops tflops efficiency profit revenue sharpe
    silhouette correlation corr spearman pearson likelihood elbo success win utility ipc pnl
    loss error err mse rmse mae mape smape mase rmsle msle nrmse rmsd sse nll xent crossentropy ppl
    perplexity bpc bpb wer cer eer fpr fnr fid lpips regret brier deviance aic bic misclassification
    residual impurity failure defect miss cpi mpki makespan tardiness drawdown divergence kld crps ece stall
    violation collision roughness wear toxicity latency ttft tpot runtime walltime wall elapsed
    """
)
# These are as often chosen as measured.
_COSTS = vocabulary(
    """
    time duration cost price memory mem ram vram rss energy delay wait cycles overhead size precision speed
    bandwidth quality
    """
)
_UNITS = vocabulary(
    """
    ns us µs μs ms msec s sec secs second millisecond microsecond nanosecond minute hour hr
    byte kb mb gb kib mib gib
    """
)
_GENERIC = vocabulary(
    "score value result metric objective target outcome response output estimate mean measurement"
)
_STATISTICS = vocabulary(
    """
    best final last actual achieved observed measured peak used avg average mean median std stdev stddev sd
    se sem stderr variance var ci percentile converged passed pred predicted
    """
)
_LOGGED = vocabulary("epoch params parameters norm count iter rank utilization usage")
# These head counts and shares that were measured too.
_VAGUE = vocabulary(
    "rate ratio fraction frac size length len node step steps iterations max min num n p factor"
)
_SETTINGS = _VAGUE | vocabulary(
    """
    lr learning bits batch bs depth width height dim dimension layer unit neuron hidden head filter kernel
    channel stride dropout drop decay wd momentum alpha beta gamma lambda eta epsilon eps sigma tau nu c k
    weight coef coefficient penalty reg regularization tol tolerance threshold estimator tree leaves leaf
    neighbor neighbour degree subsample colsample epochs passes patience warmup window budget limit timeout
    interval thread worker core instance device gpu process concurrency optimizer optimiser opt activation
    solver model method algorithm scheduler dataset criterion temperature temp pressure concentration conc
    equiv loading dose ph catalyst solvent ligand base type mode
    """
)
_REPLICATES = vocabulary("seed rep replicate replication replica repeat repetition fold run trial resample")
_NUMBERED_REPLICATES = vocabulary("iteration iter block sample split attempt round")
_IDENTIFIERS = vocabulary("id idx index no nr number num name")
_REMARKS = vocabulary("note remark comment description tag uuid guid hash commit url uri timestamp datetime")
_ADMINISTRATION = vocabulary(
    """
    run trial job experiment exp arm entry row unnamed sweep user author operator host hostname pid ip
    source project group created updated date start end finish status state generation order log dir logdir
    checkpoint verbose
    """
)
_FILLERS = _IDENTIFIERS | vocabulary("type method node time at path file std output save")
_PARAMETER_GROUPS = vocabulary(
    "param parameter hyperparameter hyperparam hparam hp config configuration setting arg"
)
_ENDINGS = ("loss", "error", "accuracy", "score", "time", "latency", "rmse")  # As in mlogloss.
_KNOWN = _METRICS | _COSTS | _SETTINGS | _LOGGED | _STATISTICS | _GENERIC | _REPLICATES | _REMARKS
_KNOWN |= _UNITS | _PARAMETER_GROUPS


class Hint(enum.IntEnum):
    RESULT = -2
    MAYBE_RESULT = -1
    NONE = 0
    MAYBE_SETTING = 1
    SETTING = 2


def split(name: str) -> list[str]:
    """The words of `valLoss`, `val_losses` or `Val. loss (avg)`."""
    spaced = re.sub(r"(?<=[a-z]{2})(?=[A-Z])|(?<=[A-Z]{2})(?=[A-Z][a-z]{2})", " ", name[:200]).casefold()
    return re.findall(r"[^\W\d_]+\d*|\d+", re.sub(r"²|\^2", "2", spaced))


@functools.lru_cache(4096)
def words(name: str) -> tuple[str, ...]:
    """Each in its known form."""
    return tuple(map(_known_form, split(name)))


def _known_form(word: str) -> str:
    bare = word.rstrip("0123456789")
    if re.fullmatch(r"[pq](25|50|75|9\d+)", word):
        return "percentile"
    forms = (word, bare, bare.removesuffix("s"), bare.removesuffix("es"), *filter(bare.endswith, _ENDINGS))
    return next((form for form in forms if form in _KNOWN), word)


def hint(name: str) -> Hint:
    """Whether, by its name alone, a column was chosen or measured."""
    said, has_unit = _subject(name)
    if _STATISTICS.intersection(said) or said[-2:] == ("global", "step"):
        return Hint.RESULT
    is_split, settings = bool(SPLITS.intersection(said)), _SETTINGS.intersection(said)
    # The last word that is known says what the thing is: a loss weight is a weight.
    for word in reversed(said):
        if word in _SETTINGS:
            if word in ("rate", "ratio", "k") and _METRICS.intersection(said):
                return Hint.RESULT
            if "total" in said:
                return Hint.MAYBE_RESULT
            if has_unit or "per" in words(name):
                return Hint.NONE
            return Hint.MAYBE_SETTING if settings <= _VAGUE else Hint.SETTING
        if word in _COSTS:
            return Hint.RESULT if is_split else Hint.NONE if settings else Hint.MAYBE_RESULT
        if word in _METRICS or word in _GENERIC:
            return Hint.RESULT
        if word in _LOGGED and not (word == "count" and settings):
            is_limit = {"max", "min"}.intersection(said) or said[-2:] == ("n", "iter")
            return Hint.MAYBE_SETTING if is_limit else Hint.MAYBE_RESULT
    return Hint.RESULT if is_split else Hint.MAYBE_RESULT if has_unit or "total" in said else Hint.NONE


def _subject(name: str) -> tuple[tuple[str, ...], bool]:
    """The words before any unit or `per`, and whether the unit is of time or memory."""
    said = words(re.sub(r"(?<=\w)\s*[([].*", "", name))
    has_unit = len(words(name)) > 1 and words(name)[-1] in _UNITS
    end = next((place for place, word in enumerate(said) if place and word in ("per", "at", "to")), len(said))
    return said[:end], has_unit or (len(said) == 1 and said[0] in _UNITS and len(said[0]) > 1)


def replicate_kind(name: str) -> Literal["always", "if numbered"] | None:
    said = tuple(word for word in words(name) if word not in _IDENTIFIERS - {"num"})
    if said[-2:] == ("random", "state"):
        return "always"
    is_count = name.casefold().endswith("s") or {"n", "num", "max"}.intersection(said)
    if not said or is_count:
        return None
    return "always" if said[-1] in _REPLICATES else "if numbered" if {*said} <= _NUMBERED_REPLICATES else None


def is_remark(name: str) -> bool:
    """Whether it is never a parameter. Trackers start their own columns with a point or an underscore."""
    said = () if name in ("PtType", "CenterPt") else words(name)  # Minitab's kinds of design point.
    return not said or name[0] in "._" or said[-1] in _REMARKS or said[0] in ("unnamed", "tag", "datetime")


def is_label(name: str) -> bool:
    """Whether it says which run this is, or who made it, where or when."""
    said = set(words(name))
    return said <= _IDENTIFIERS or (bool(said & _ADMINISTRATION) and said <= _ADMINISTRATION | _FILLERS)


def is_time(name: str) -> bool:
    return not {"time", "latency", "runtime", "elapsed", "duration", "ms", "us", "ns"}.isdisjoint(words(name))


def ends_as_identifier(name: str) -> bool:
    return bool(words(name)) and words(name)[-1] in _IDENTIFIERS | {"path", "file", "dir", "label"}


def is_generic(name: str) -> bool:
    """Whether it could head any metric's values."""
    return bool(words(name)) and _GENERIC.issuperset(words(name))


def groups_parameters(name: str) -> bool:
    return bool(_PARAMETER_GROUPS.intersection(words(name)))


def full_marks(name: str, least: float, most: float) -> float | None:
    """Of a share such as an accuracy, if its scores show whether it is a fraction or a percentage."""
    said = [word for word in words(name) if word not in ("pct", "percent")]
    # A yield may be in tonnes.
    is_percent = "%" in name or len(said) < len(words(name))
    is_portion = (is_percent or most <= 1) and not _PORTIONS.isdisjoint(said[-1:])
    if least < 0 or not (is_portion or SHARES.intersection(said[-1:])):
        return None
    return 1 if most <= 1 else 100 if 10 <= most <= 100 else None

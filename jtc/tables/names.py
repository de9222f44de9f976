"""What a column's name suggests. It is only a prior: `roles` weighs it against the cells."""

import functools
import re
from typing import Literal


def _set(text: str) -> frozenset[str]:
    return frozenset(text.split())


_GAINS = _set(
    """
    acc accuracy auc auroc auprc aucpr prauc rocauc roc ap precision prec recall sensitivity sens
    specificity f1 fscore fmeasure mcc kappa r2 rsq rsquared iou miou dice map ndcg mrr hits bleu rouge
    meteor psnr ssim reward return fitness yield conversion selectivity purity ee throughput tput goodput
    bandwidth speedup speed fps qps rps tps iops ops flops gflops tflops efficiency profit revenue sharpe
    silhouette correlation corr spearman pearson likelihood elbo success win quality utility ipc pnl
    """
)
_LOSSES = _set(
    """
    loss error err mse rmse mae mape smape mase rmsle msle nrmse rmsd sse rss nll xent crossentropy ppl
    perplexity bpc bpb wer cer eer fpr fnr fid lpips regret brier deviance aic bic misclassification
    residual impurity failure defect miss cpi mpki makespan
    tardiness drawdown divergence kld crps ece stall violation collision roughness wear toxicity
    """
)
_TIMES = _set("latency ttft tpot runtime walltime wall elapsed")
_LOSSES |= _TIMES
_SHARES = _set("acc accuracy auc auroc auprc precision recall f1 iou miou dice ndcg mrr")
# These are as often chosen as measured.
_COSTS = _set("time duration cost price memory mem ram vram rss energy delay wait cycles overhead size")
_TIME_UNITS = _set("ns us µs μs ms msec s sec secs second millisecond microsecond nanosecond minute hour hr")
_SIZE_UNITS = _set("byte kb mb gb kib mib gib")
_GENERIC = _set(
    "score value result metric objective target outcome response output estimate mean measurement"
)
_STATISTICS = _set(
    """
    best final last actual achieved observed measured peak used avg average mean median std stdev stddev sd
    se sem stderr variance var ci percentile converged passed pred predicted
    """
)
_SPLITS = _set("train training val valid validation test eval holdout cv oob dev")
_LOGGED = _set("epoch params parameters norm count iter rank utilization usage")
_VAGUE = _set("rate ratio fraction frac size length len node step steps iterations max min num n p factor")
_SETTINGS = _set(
    """
    lr learning bits rate ratio fraction frac size batch bs depth width height length len dim dimension
    layer unit neuron hidden head filter kernel channel stride dropout drop decay wd momentum alpha beta
    gamma lambda eta epsilon eps sigma tau nu c k p n num max min weight coef coefficient factor penalty reg
    regularization tol tolerance threshold estimator tree leaves leaf neighbor neighbour degree subsample
    colsample epochs steps iterations passes patience warmup window budget limit timeout interval thread
    worker core node instance device gpu process concurrency optimizer optimiser opt activation solver model
    method algorithm scheduler dataset criterion temperature temp pressure concentration conc equiv loading
    dose ph catalyst solvent ligand base type mode
    """
)
_REPLICATES = _set("seed rep replicate replication replica repeat repetition fold run trial resample")
_NUMBERED_REPLICATES = _set("iteration iter block sample split attempt round")
_IDENTIFIERS = _set("id idx index no nr number num name")
_REMARKS = _set("note remark comment description tag uuid guid hash commit url uri timestamp datetime")
_ADMINISTRATION = _set(
    """
    run trial job experiment exp arm entry row unnamed sweep user author operator host hostname pid ip
    source project group created updated date start end finish status state generation order log dir logdir
    checkpoint verbose
    """
)
_FILLERS = _IDENTIFIERS | _set("type method node time at path file std output save")
_PARAMETER_GROUPS = _set(
    "param parameter hyperparameter hyperparam hparam hp config configuration setting arg"
)
_ENDINGS = ("loss", "error", "accuracy", "score", "time", "latency", "rmse")  # As in mlogloss.
_KNOWN = _GAINS | _LOSSES | _COSTS | _SETTINGS | _LOGGED | _STATISTICS | _GENERIC | _REPLICATES | _REMARKS
_KNOWN |= _TIME_UNITS | _SIZE_UNITS | _PARAMETER_GROUPS


@functools.lru_cache(4096)
def words(name: str) -> tuple[str, ...]:
    """The words of `valLoss`, `val_losses` or `Val. loss (avg)`, each in its known form."""
    spaced = re.sub(r"(?<=[a-z]{2})(?=[A-Z])|(?<=[A-Z]{2})(?=[A-Z][a-z]{2})", " ", name[:200]).casefold()
    return tuple(map(_known_form, re.findall(r"[^\W\d_]+\d*|\d+", spaced.replace("²", "2"))))


def _known_form(word: str) -> str:
    bare = word.rstrip("0123456789")
    if re.fullmatch(r"[pq](25|50|75|9\d+)", word):
        return "percentile"
    forms = (word, bare, bare.removesuffix("s"), bare.removesuffix("es"), *filter(bare.endswith, _ENDINGS))
    return next((form for form in forms if form in _KNOWN), word)


def lean(name: str) -> float:
    """The log odds, by name alone, that a column was chosen and not measured."""
    said, has_unit = _subject(name)
    if _STATISTICS.intersection(said) or said[-2:] == ("global", "step"):
        return -6
    if "total" in said:
        return min(lean(" ".join(word for word in said if word != "total")) - 2.5, -2)
    is_split = bool(_SPLITS.intersection(said))
    # The last word that is known says what the thing is: a loss weight is a weight.
    for word in reversed(said):
        if word in _SETTINGS:
            is_rate_of_result = word in ("rate", "ratio", "k") and (_GAINS | _LOSSES).intersection(said)
            return -6 if is_rate_of_result else 0 if has_unit or "per" in words(name) else 2.5
        if word in _COSTS or word in ("precision", "speed", "bandwidth", "quality"):
            return -6 if is_split else 0 if _SETTINGS.intersection(said) else -2
        if word in _GAINS or word in _LOSSES or word in _GENERIC:
            return -6
        if word == "count" and _SETTINGS.intersection(said):
            continue
        if word in _LOGGED:
            return 2.5 if {"max", "min"}.intersection(said) or said[-2:] == ("n", "iter") else -3
    return -4 if is_split else -2 if has_unit else 0


def _subject(name: str) -> tuple[tuple[str, ...], bool]:
    """The words before any unit or `per`, and whether the unit is of time or memory."""
    said = words(re.sub(r"(?<=\w)\s*[([].*", "", name))
    units = _TIME_UNITS | _SIZE_UNITS
    has_unit = len(words(name)) > 1 and words(name)[-1] in units
    end = next((place for place, word in enumerate(said) if place and word in ("per", "at", "to")), len(said))
    return said[:end], has_unit or (len(said) == 1 and said[0] in units and len(said[0]) > 1)


def replicate_kind(name: str) -> Literal["always", "if numbered"] | None:
    said = tuple(word for word in words(name) if word not in _IDENTIFIERS - {"num"})
    if said[-2:] == ("random", "state"):
        return "always"
    is_count = name.casefold().endswith("s") or {"n", "num", "max"}.intersection(said)
    if not said or is_count:
        return None
    return "always" if said[-1] in _REPLICATES else "if numbered" if {*said} <= _NUMBERED_REPLICATES else None


def is_vague(name: str) -> bool:
    """Whether its only sign of a setting is a word that heads counts and shares too."""
    return _VAGUE.issuperset(_SETTINGS.intersection(words(name)))


def is_remark(name: str) -> bool:
    """Whether it is never a parameter. Trackers start their own columns with a point or an underscore."""
    said = words(name)
    return not said or name[0] in "._" or said[-1] in _REMARKS or said[0] in ("unnamed", "tag", "datetime")


def is_administrative(name: str) -> bool:
    said = set(words(name))
    return bool(said & _ADMINISTRATION) and said <= _ADMINISTRATION | _FILLERS


def is_series(name: str) -> bool:
    """Whether it may say what was varied, though trackers keep their own labels under it."""
    return words(name) in (("sweep",), ("arm",), ("group",), ("source",))


def is_identifier(name: str) -> bool:
    return _IDENTIFIERS.issuperset(words(name))


def ends_as_identifier(name: str) -> bool:
    return bool(words(name)) and words(name)[-1] in _IDENTIFIERS | {"path", "file", "dir", "label"}


def is_generic(name: str) -> bool:
    """Whether it could head any metric's values."""
    return bool(words(name)) and _GENERIC.issuperset(words(name))


def is_share(name: str) -> bool:
    """Whether it is a metric that runs from nothing to full marks."""
    return direction(name) == "max" and bool(_SHARES.intersection(words(name)[-1:]))


def is_loss(name: str) -> bool:
    """A time is none, since the better runs often take longer."""
    return direction(name) == "min" and bool((_LOSSES - _TIMES).intersection(words(name)))


def groups_parameters(name: str) -> bool:
    return bool(_PARAMETER_GROUPS.intersection(words(name)))


@functools.lru_cache(8192)
def stem(name: str) -> str:
    """What x1 and x2 share."""
    return re.sub(r"[\W_]*\d+$", "", name.casefold())


def direction(name: str) -> Literal["max", "min", "doubt"] | None:
    """Which way is better. None if the name does not say, and "doubt" if it says both."""
    every = words(name.replace("/s", " per s") if re.search(r"/s(ec)?\b", name) else name)
    said = set(_subject(name)[0])
    is_gain, is_loss = bool(said & _GAINS), bool(said & (_LOSSES | _COSTS))
    if not (is_gain or is_loss):
        if "per" in every and every[-1] in _TIME_UNITS:
            return "max"
        is_loss = bool((_TIME_UNITS | _SIZE_UNITS).intersection(every)) and every != ("s",)
        is_gain = not is_loss and "score" in said
        is_loss = is_loss or (not is_gain and bool(re.search(r"(?<![a-z])p9\d+$", name.casefold())))
    if not (is_gain or is_loss):
        return None
    if said & {"neg", "negative"} and is_gain != is_loss:
        return "max" if is_loss else "min"
    turned = said & _set("reduction decrease drop saving savings saved improvement gain inverse minus std sd")
    return "doubt" if turned or (is_gain and is_loss) else "max" if is_gain else "min"

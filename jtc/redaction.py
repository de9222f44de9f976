"""The one place that knows what a secret looks like, and hides it. docs/secrets.md has the rules."""

import hashlib
import json
import re
from collections.abc import Collection, Mapping, Sequence
from urllib.parse import unquote

MASK = "***"
_SURE = r"pass(?:word|wd|phrase)|(?<=[;_ -])pwd|secret|(?:api|access|secret|private|account)[_-]?key"
_LIKELY = r"token|credentials?|signature|(?<![a-z])(?:key|pass|auth|sig)"  # But also eos_token or sort_key.
_ISSUERS = "hf_|gh[pousr]_|github_pat_|glpat-|sk-|xox[abp]-|akia|eyj"
_HINT = re.compile(f"@|pass|pwd|secret|key|auth|token|cred|sig|bearer|{_ISSUERS}")  # Far quicker to seek.
_IS = r"""['"]?(?: ?= ?|: |(?<="):)['"]?"""
_PLAIN = r"""(?:true|false|none|null|\d{1,3}|-?\d*\.\d+(?:e-?\d+)?)(?![^\s,;&'"}])"""
_VALUE = rf"""(?!{_PLAIN})(?:(?<=")[^"\n]+|(?<=')[^'\n]+|\{{[^}}\n]{{1,200}}\}}|[^\s&;'"]+)"""
# Twice a digit before a letter, or a long run with a digit. resnet50 and 1.5e-3 have neither.
_RANDOM = r"(?=(?:[\w+-]{0,40}?\d[a-zA-Z]){2}|[\w-]{0,40}(?=\w{0,19}\d)[^\W_]{20})[\w+=-]{10}"
_FORMS = [  # What leads up to a secret, and the secret.
    re.compile(f"({lead})({secret})", re.IGNORECASE)
    for lead, secret in (
        (r':/{1,2}[^\s:/"]{0,200}:(?!\d+[/?])', r'[^\s"]{1,2000}(?=@)'),  # `Path` drops one of the slashes.
        ("://", r"[\w-]{16,200}(?=@)"),
        (rf"(?:{_SURE}){_IS}|authorization{_IS}(?:[a-z]+ )?", _VALUE),
        (rf"--[\w-]{{0,40}}(?:(?:{_SURE}) (?!-)'?|token[ =](?=\w\S{{5}}))|[?&]token=|(?-i:TOKEN)=", _VALUE),
        (rf"(?:(?:{_LIKELY}){_IS}|bearer )(?={_RANDOM})", _VALUE),
        (r"\b", rf"(?:{_ISSUERS})(?={_RANDOM})[\w.+=-]+"),
    )
]


def redacted(text: str, secrets: Collection[str] = (), is_log: bool = False) -> str:
    """Without these `secrets`, or anything with the form of one. In a log, only URLs count by their form."""
    for secret in sorted(secrets, key=len, reverse=True):  # One may hold another.
        if secret in text:
            text = re.sub(rf"(?<![\d.]){secret}(?!\d)" if secret.isdigit() else re.escape(secret), MASK, text)
    for form in _FORMS[:2] * ("@" in text) if is_log else _FORMS:  # A log may have gigabytes.
        text = form.sub(rf"\1{MASK}", text)
    return text


def secrets_in(arguments: Sequence[str], variables: Mapping[str, str] | None = None) -> set[str]:
    """What a command line and its environment show to be secret, to be hidden wherever it is repeated."""
    pairs = [*zip(["", *arguments], arguments, strict=False), *(variables or {}).items()]
    pairs += [(name, text) for name, _, text in (argument.partition("=") for argument in arguments)]
    found = {text for name, text in pairs if re.fullmatch(r"-.*|\w+", name) and _is_secret(name, text)}
    found |= {match[2] for _, text in pairs for form in _FORMS for match in form.finditer(text)}
    lines = {line for text in found for line in (*text.splitlines(), unquote(text))}
    return {line for line in lines if len(line) >= 4}  # Anything shorter is part of much innocent text.


def suspects_in(arguments: Sequence[str], values: Collection[str] = ()) -> set[str]:
    """What may be secret though nothing names it so: random words, and `values` that are not numbers."""
    words = {word for argument in arguments for word in re.findall(r"[\w./+-]+", argument)}
    lines = {
        line for text in values for line in text.splitlines() if not re.fullmatch(r"[\d.,]*|.{,5}", line)
    }
    return lines | {word for word in words if re.fullmatch(rf"(?!-){_RANDOM}[\w+-]*", word)}


def digest(command: Sequence[str]) -> str:
    """Recognises a command. It is slow, so that a password in the command is hard to guess from it."""
    return hashlib.pbkdf2_hmac("sha256", json.dumps(list(command)).encode(), b"jtc study", 100_000).hex()


def masks(name: str, cells: Collection[str]) -> dict[str, str]:
    """What is shown of each cell, or level, that holds a secret. Their `name` may say that they all do."""
    if not _HINT.search("\n".join([name, *cells]).lower()):
        return {}
    texts = (cell for cell in dict.fromkeys(cells) if not re.fullmatch(_PLAIN, cell))
    shown = {cell: MASK if _is_secret(name, cell) else redacted(cell) for cell in texts}
    return {cell: mask for cell, mask in shown.items() if mask != cell}


def _is_secret(name: str, text: str) -> bool:
    return any(
        match.start(2) == len(name) + 1 for form in _FORMS[2:] for match in form.finditer(f"{name}={text}")
    )

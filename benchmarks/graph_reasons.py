"""Whether a match's reasons are what it rests on: removes them, fits again, and sees how far its score falls.

python benchmarks/graph_reasons.py    on Toronto's awards and on Kinships (needs JTC_DATA_DIR)
"""

import dataclasses
import os
import warnings
from pathlib import Path

import numpy as np
import scipy.special
import snowballstemmer

import jtc.graph
from jtc.graph.extensions.terms import words
from jtc.report.tables import markdown

GRAPHS = Path(os.environ["JTC_DATA_DIR"], "graphs")
SETTINGS = {"rank": 64, "penalty": 0.05, "terms": ("literals",), "typed": True, "relation_loss": 0}
MATCHES, REMOVED = 20, 3
stem = snowballstemmer.stemmer("english").stemWord


def terms_of(value):
    return list(map(stem, words(value))) if isinstance(value, str) else [None]


def facts_about(graph, names):
    """Links as triples, words as (entity, attribute, stem), and numbers as (entity, attribute, None)."""
    facts = [link for link in graph.triples() if names & {link[0], link[2]}]
    for entity, attribute, value in graph.literals:
        if graph.entities[entity] in names:
            facts += [(graph.entities[entity], attribute, term) for term in terms_of(value)]
    return list(dict.fromkeys(facts))


def fact_of(reason):
    is_number = reason.is_term and " " in reason.object
    return reason.subject, reason.relation, None if is_number else reason.object


def without(graph, facts):
    literals = []
    for literal in graph.literals:
        owner = graph.entities[literal.entity], literal.attribute
        if isinstance(literal.value, str):
            kept = [word for word in words(literal.value) if (*owner, stem(word)) not in facts]
            literals.append(literal._replace(value=" ".join(kept)))
        elif (*owner, None) not in facts:
            literals.append(literal)
    return dataclasses.replace(
        graph.select([link not in facts for link in graph.triples()]), literals=literals
    )


def log_chances(matcher, matches):
    """Scores are logits, which a new fit may shift, so each is set against those of all entities."""
    entities = matcher.graph.entities
    return np.array(
        [
            scipy.special.log_softmax(matcher.score([(*match[:2], other) for other in entities]))[
                entities.index(match[2])
            ]
            for match in matches
        ]
    )


def falls(matcher, relation, seed):
    """For random subjects' best new match: without its reasons, and without other facts of its ends."""
    graph, draw = matcher.graph, np.random.default_rng(seed)
    questions = sorted({link[:2] for link in graph.triples() if relation in (None, link[1])})
    asked = [questions[place] for place in draw.choice(len(questions), MATCHES, replace=False)]
    matches = [(*question, matcher.top(*question, 1, exclude_known=True)[0][0]) for question in asked]
    reasons, others = set(), set()
    for match in matches:
        reasons |= set(map(fact_of, matcher.reasons(*match, k=REMOVED)))
    for match in matches:
        rest = [fact for fact in facts_about(graph, {match[0], match[2]}) if fact not in reasons]
        others |= {rest[place] for place in draw.permutation(len(rest))[:REMOVED]}

    def refitted(facts):
        again = jtc.graph.fit(without(graph, facts), **vars(matcher.settings) | {"seed": seed})
        return log_chances(dataclasses.replace(again, blend=matcher.blend), matches)

    before = refitted(set())
    return before - refitted(reasons), before - refitted(others)


if __name__ == "__main__":
    warnings.filterwarnings("ignore", "Names that look alike")
    lines = []
    for path, relation in (("toronto_awards/awards.csv", "supplier"), ("kinships/train.tsv", None)):
        matcher = jtc.graph.fit(jtc.graph.read(GRAPHS / path), solver="auto", relation=relation, **SETTINGS)
        reasons, others = np.hstack([falls(matcher, relation, seed) for seed in range(3)])
        means = (
            f"{fall.mean():.2f} ± {fall.std(ddof=1) / len(fall) ** 0.5:.2f}" for fall in (reasons, others)
        )
        lines.append([path, *means, f"{(reasons > others).sum()} of {len(reasons)}"])
    print(
        markdown(["fall in log chance", "without reasons", "without others", "reasons fall further"], lines)
    )

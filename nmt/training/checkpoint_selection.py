"""Selecting the best checkpoint from a run's validations, and early stopping."""

from collections.abc import Sequence

type Validation = dict[str, float]
"""An entry of `validations` in summary.json. One from format 1 or 2 has only `steps`, `epoch`, `done` and `bleu`."""


def find_best_validation(validations: Sequence[Validation]) -> Validation:
    """Return the validation whose weights are saved. Formats 1 and 2 saved the last one with the highest BLEU."""
    return max(reversed(validations), key=lambda entry: (True, 0) if entry.get("is_best") else (False, entry["bleu"]))


def is_best_score(score: float, validations: Sequence[Validation], restart_index: int) -> bool:
    """Return whether weights with `score` replace the saved ones.

    A tie does, unless the saved weights are those of a finished model, whose validations end at `restart_index`.
    """
    if not validations:
        return True
    best_validation = find_best_validation(validations)
    if score == best_validation["score"]:
        return best_validation in validations[restart_index:]
    return score > best_validation["score"]


def count_validations_without_improvement(validations: Sequence[Validation]) -> int:
    """Return the number of validations after the first one with the highest score."""
    scores = [validation["score"] for validation in validations if "score" in validation]
    return len(scores) - 1 - scores.index(max(scores)) if scores else 0

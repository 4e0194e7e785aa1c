"""What a reviewer is told about a translation: its origin, a confidence and warnings."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Literal, Self

type MatchType = Literal["exact", "repaired", "model"]
type MatchCounts = Counter[str]
"""The number of translations of each match type, and under "warnings" the number that have any."""

MAX_REPAIRED_PERCENTAGE = 99


@dataclass(frozen=True)
class Quality:
    match: MatchType
    match_percentage: int
    """The similarity of the source to the memory's: 100 for an exact match, and 0 for the model's translation."""
    confidence: float
    """From 0 to 1. It ranks translations by how little editing they are expected to need."""
    warnings: tuple[str, ...] = ()

    @classmethod
    def from_percentage(cls, percentage: int, confidence: float, warnings: Iterable[str] = ()) -> Self:
        """Describe a translation that is not an exact match. A `percentage` of 0 denotes no match."""
        return cls(
            match="repaired" if percentage else "model",
            match_percentage=min(percentage, MAX_REPAIRED_PERCENTAGE),
            confidence=round(confidence, 3),
            warnings=tuple(dict.fromkeys(warnings)),
        )

    def format_notes(self) -> list[str]:
        """Return, for example, ["repaired match 87%, confidence 0.82", "warning: ..."]."""
        origins = {
            "exact": "exact match",
            "repaired": f"repaired match {self.match_percentage}%",
            "model": "machine translation",
        }
        summary = f"{origins[self.match]}, confidence {self.confidence:.2f}"
        return [summary, *(f"warning: {warning}" for warning in self.warnings)]


EXACT_MATCH = Quality("exact", 100, 1.0)
VERBATIM_COPY = Quality("model", 0, 1.0)
"""Of a text that has nothing to translate."""


def combine_qualities(qualities: Sequence[Quality], weights: Sequence[int] | None = None) -> Quality:
    """Describe a text from its parts. It is an exact match only if all of them are."""
    if len(set(qualities)) <= 1:
        return qualities[0] if qualities else VERBATIM_COPY
    warnings = tuple(dict.fromkeys(warning for quality in qualities for warning in quality.warnings))
    if all(quality.match == "exact" for quality in qualities):
        return replace(EXACT_MATCH, warnings=warnings)
    return Quality.from_percentage(
        int(fmean([quality.match_percentage for quality in qualities], weights)),
        fmean([quality.confidence for quality in qualities], weights),
        warnings,
    )


def count_matches(qualities: Collection[Quality]) -> MatchCounts:
    counts = Counter[str](quality.match for quality in qualities)
    counts["warnings"] = sum(bool(quality.warnings) for quality in qualities)
    return counts


def format_match_counts(counts: MatchCounts) -> str:
    return (
        f"Matches: {counts['exact']:,} exact, {counts['repaired']:,} repaired, "
        f"{counts['model']:,} from the model alone; {counts['warnings']:,} with warnings."
    )

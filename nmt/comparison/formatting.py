"""The number formats that the verdict, the tables and the figures share."""

SIGNIFICANCE_LEVEL = 0.05


def format_score(score: float) -> str:
    return f"{score:.1f}"


def format_p_value(p_value: float) -> str:
    return f"{p_value:.3f}"


def format_parameter_count(count: float) -> str:
    return f"{count / 1e6:.2f}M"

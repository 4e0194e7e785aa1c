"""The versions of the software that determines a result."""

import platform
from importlib.metadata import version

from nmt import __version__

_PACKAGES = "torch", "numpy", "sentencepiece", "sacrebleu"


def get_versions() -> dict[str, str]:
    return {"nmt": __version__, "python": platform.python_version()} | {name: version(name) for name in _PACKAGES}

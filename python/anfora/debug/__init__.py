"""Finding out where a function spends its time, and where compiling changes its answer.

`compare` runs a function several times from one `_state`, and holds the `_outcome`s against each
other. Where they differ, a `_replay` of the converted graph follows the log of the `_eager` run.
"""

from anfora.debug._compare import compare
from anfora.debug._comparison import Comparison
from anfora.debug._profile import Profile, profile

__all__ = ["Comparison", "Profile", "compare", "profile"]

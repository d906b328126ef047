"""Steps that may fail or warn without ending the exploration."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TypeVar

from beltrami.runtime.errors import BeltramiWarning

Result = TypeVar("Result")


@dataclass
class Attempts:
    """Keeps, by title, why each step is absent and what each warned of."""

    announce: Callable[[str], None] = lambda title: None
    left_out: dict[str, str] = field(default_factory=dict)
    cautions: dict[str, str] = field(default_factory=dict)

    def run(self, title: str, step: Callable[[], Result]) -> Result | None:
        """The step's result, or None if it fails."""
        self.announce(title)
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", BeltramiWarning)
            try:
                result = step()
            except (ValueError, MemoryError) as error:
                self.left_out[title] = f"It failed. {str(error) or 'There is not enough memory.'}"
                return None
            except Exception as error:  # Its message is not for readers, and may name local paths.
                self.left_out[title] = (
                    f"It failed with {type(error).__name__}, a fault in Beltrami."
                )
                return None
        if ours := [str(one.message) for one in caught if one.category is BeltramiWarning]:
            self.cautions[title] = " ".join(dict.fromkeys(ours))
        return result

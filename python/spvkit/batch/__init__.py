"""Many files: finding them, translating them on all cores, and reporting on each."""

from spvkit.batch._results import Result
from spvkit.batch._translate import translate, translate_iter

__all__ = ["Result", "translate", "translate_iter"]

"""Many files: finding them, translating them on all cores, and reporting on each."""

from spvkit.batch._results import REPORT_VERSION, Result
from spvkit.batch._translate import translate, translate_iter

__all__ = ["REPORT_VERSION", "Result", "translate", "translate_iter"]

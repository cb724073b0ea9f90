"""Which changes to a user's pass `resume` notices, and which it must not."""

import subprocess
import sys
from pathlib import Path

import pytest

from support.batches import VALID, make_tree

# Each defines `name()`, which gives WORD.
DEFINITIONS = {
    "own decorator": """
def giving(word):
    return lambda function: functools.wraps(function)(lambda: word)
name = giving(WORD)(os.getlogin)
""",
    "decorator object": """
class Giving:
    def __init__(self, function, word):
        functools.update_wrapper(self, function)
        self.word = word
    def __call__(self):
        return self.word
name = Giving(lambda: "", WORD)
""",
    "context manager": """
@contextlib.contextmanager
def word():
    yield WORD
def name():
    with word() as found:
        return found
""",
    "single dispatch": """
@functools.singledispatch
def word(value):
    return ""
word.register(int, lambda value: WORD)
name = functools.partial(word, 1)
name()
""",
    "decorated method": """
class Words:
    def __init__(self, word):
        self.word = word
    @functools.wraps(os.getlogin)
    def get(self):
        return self.word
name = Words(WORD).get
""",
    "function attribute": """
def name():
    return name.word
name.word = WORD
""",
    "global named like an attribute": """
Kind = enum.Enum("Kind", {"A": WORD})
functions = os.urandom(8)
def name():
    logging.getLogger("mine").debug("naming")
    return Kind.A.value
""",
}
PASS = """
import contextlib, dataclasses, enum, functools, logging, os, sys, spvkit
WORD = sys.argv[1]
{}
@dataclasses.dataclass(frozen=True)
class Rename(spvkit.passes.Pass):
    def apply(self, module):
        module.functions[0].name = name()
"""
RUN = """
[result] = spvkit.translate("in", "out", passes=[Rename()], resume=True, jobs=1)
print(result.resumed, result.module.functions[0].name)
"""


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    make_tree(Path("in"), {"a.spv": VALID})


def python(*arguments):
    return subprocess.run([sys.executable, *arguments], capture_output=True, text=True, check=True)


@pytest.mark.parametrize("is_imported", [False, True])
@pytest.mark.parametrize("kind", DEFINITIONS)
def test_a_pass_resumes_until_what_it_reaches_changes(kind, is_imported):
    code = PASS.format(DEFINITIONS[kind])
    if is_imported:
        Path("mine.py").write_text(code)
        code = "import spvkit; from mine import Rename"
    said = [python("-c", code + RUN, word).stdout.strip() for word in "aab"]
    assert said == ["False a", "True a", "False b"]


def test_a_pass_that_cannot_be_compared_says_so():
    definition = "WORDS = (WORD for _ in range(9))\nname = lambda: next(WORDS)"
    for _ in range(2):
        run = python("-c", PASS.format(definition) + RUN, "a")
        assert run.stdout == "False a\n"
        assert "[cannot-resume]" in run.stderr


APPEND = """
import dataclasses, enum, sys, spvkit
Letter = enum.Enum("Letter", {"A": "a", "B": "b"})

@dataclasses.dataclass(frozen=True)
class Append(spvkit.passes.Pass):
    letter: Letter
    def apply(self, module):
        module.functions[0].name = (module.functions[0].name or "") + self.letter.value

[result] = spvkit.translate("in", passes=[Append(Letter(sys.argv[1]))], in_place=True)
print(result.module.functions[0].name)
"""


def test_editing_the_file_of_an_options_class_does_not_apply_a_pass_twice():
    Path("script.py").write_text(APPEND)
    once = python("script.py", "a").stdout.strip()
    Path("script.py").write_text(f"{APPEND}# edited\n")
    assert python("script.py", "a").stdout.strip() == once
    assert python("script.py", "b").stdout.strip() == f"{once}b"

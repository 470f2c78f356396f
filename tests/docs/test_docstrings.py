"""Every public name says what it takes, gives and raises. The sources are read, not imported."""

import ast
import textwrap

import griffe
import pytest

import trio_env
import trio_env.arena
import trio_env.records
import trio_env.text
from scripts.site_pages import ROOT, public_names

NAMES = [f"{module}.{name}" for module, names in public_names().items() for name in names]
# Users get objects of these classes, but do not import them.
RETURNED = [
    "trio_env.envs.single_seat.SingleSeatEnv",
    "trio_env.envs.vector.TrioVectorEnv",
    "trio_env.observation.inputs.InputSet",
    "trio_env.text.env.TextEnv",
]
NEVER_MADE_BY_USERS = ("InputSet", "Views")


@pytest.fixture(scope="module")
def modules():
    loader = griffe.GriffeLoader(search_paths=[ROOT, ROOT / "training"], docstring_parser="google")
    for package in ("trio_env", "trio_training"):
        loader.load(package)
    return loader.modules_collection


def sections_of(thing):
    return {part.kind.value: part.value for part in thing.docstring.parse(warnings=False)}


def faults_of_call(function, described):
    """`described` has the docstring. For `__init__`, that is the class."""
    if not described.docstring:
        yield "no docstring"
        return
    sections = sections_of(described)
    taken = {one.name for one in function.parameters} - {"self", "cls"}
    if not function.lineno:  # of a dataclass, whose bases describe their own fields
        taken &= described.members.keys()
    kinds = ("parameters", "attributes") if described.is_class else ("parameters",)
    listed = {one.name.lstrip("*") for kind in kinds for one in sections.get(kind, ())}
    if missing := {name for name in taken - listed if not name.startswith("_")}:
        yield f"Args lacks {sorted(missing)}"
    if unknown := {one.name.lstrip("*") for one in sections.get("parameters", ())} - taken:
        yield f"Args has the unknown {sorted(unknown)}"
    if str(function.returns) != "None" and not sections.keys() & {"returns", "yields"}:
        yield "no Returns"
    code = ast.parse(textwrap.dedent(function.source)) if function.lineno else ast.Pass()
    if any(isinstance(one, ast.Raise) for one in ast.walk(code)) and "raises" not in sections:
        yield "no Raises"


def faults_of(thing):
    if thing.is_function:
        yield from faults_of_call(thing, thing)
    elif not thing.docstring:
        yield "no docstring"
    elif thing.is_class:
        for name, member in thing.members.items():
            if name == "__init__" and thing.name not in NEVER_MADE_BY_USERS:
                yield from faults_of_call(member, thing)
            elif not name.startswith("_") and member.is_function:
                yield from (f"{name}: {fault}" for fault in faults_of_call(member, member))
            elif not name.startswith("_") and "property" in member.labels and not member.docstring:
                yield f"{name}: no docstring"


@pytest.mark.parametrize("name", NAMES + RETURNED)
def test_a_public_name_is_described(name, modules):
    assert list(faults_of(modules[name])) == []


@pytest.mark.parametrize("module", [trio_env, trio_env.arena, trio_env.records, trio_env.text])
def test_the_list_of_public_names_is_complete(module):
    assert set(module.__all__) - {"trio_v0"} == set(public_names()[module.__name__])


def test_each_kind_of_fault_is_found():
    code = (
        'def f(a) -> int:\n    """F.\n\n    Args:\n        b: B.\n    """\n    raise ValueError\n'
    )
    with griffe.temporary_visited_module(code, docstring_parser="google") as module:
        found = list(faults_of(module["f"]))
    assert found == ["Args lacks ['a']", "Args has the unknown ['b']", "no Returns", "no Raises"]

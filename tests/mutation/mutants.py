"""Every small change to a piece of code. mutmut and Cosmic Ray mutate files for a test command, and not cells."""

import ast
from collections.abc import Iterator
from copy import deepcopy
from difflib import SequenceMatcher
from typing import Any

_FUNCTION = ast.FunctionDef | ast.AsyncFunctionDef
_OPERATORS: dict[type, list[type]] = {
    ast.Lt: [ast.LtE, ast.Gt, ast.GtE, ast.NotEq],
    ast.LtE: [ast.Lt, ast.Gt, ast.GtE, ast.Eq],
    ast.Gt: [ast.GtE, ast.Lt, ast.LtE, ast.NotEq],
    ast.GtE: [ast.Gt, ast.Lt, ast.LtE, ast.Eq],
    ast.Eq: [ast.NotEq, ast.In],
    ast.NotEq: [ast.Eq],
    ast.In: [ast.NotIn],
    ast.NotIn: [ast.In],
    ast.Add: [ast.Sub],
    ast.Sub: [ast.Add],
    ast.Mult: [ast.Add],
    ast.Div: [ast.Mult, ast.FloorDiv],
    ast.And: [ast.Or],
    ast.Or: [ast.And],
}
_NAMES = {"any": "all", "all": "any", "min": "max", "max": "min", "Exception": "ValueError", "float": "int"}


def mutants_of(code: str) -> dict[str, str]:
    """Each change, as the lines that it makes new or drops, with the code that it gives."""
    tree = ast.parse(code)
    original, found = ast.unparse(tree), {}
    for holder, field, place, node in list(_slots(tree)):
        for other in _changes(node, field):
            _put(holder, field, place, other)
            mutant = ast.unparse(ast.fix_missing_locations(tree))
            _put(holder, field, place, node)
            if mutant != original:
                found[_described(original, mutant)] = mutant
    return found


def _slots(holder: ast.AST) -> Iterator[tuple[ast.AST, str, int | None, Any]]:
    """Where each node stands. Docstrings, and annotations that only a reader uses, are left alone."""
    for field, value in ast.iter_fields(holder):
        is_signature = isinstance(holder, _FUNCTION) and field in ("args", "returns")
        if is_signature and not getattr(holder, "decorator_list", None):
            continue
        for place, node in enumerate(value) if isinstance(value, list) else [(None, value)]:
            if isinstance(node, ast.AST) and not _is_docstring(node):
                yield holder, field, place, node
                yield from _slots(node)


def _is_docstring(node: ast.AST) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def _put(holder: ast.AST, field: str, place: int | None, node: ast.AST) -> None:
    if place is None:
        setattr(holder, field, node)
    else:
        getattr(holder, field)[place] = node


def _changes(node: Any, field: str) -> Iterator[Any]:
    yield from _statement_changes(node) if isinstance(node, ast.stmt) else _expression_changes(node)
    if isinstance(getattr(node, "op", None), ast.operator | ast.boolop):
        yield from (_with(node, op=kind()) for kind in _OPERATORS.get(type(node.op), []))
    if field in ("test", "ifs"):
        yield from (ast.Constant(True), ast.Constant(False), ast.UnaryOp(ast.Not(), node))
    if field == "iter":
        yield from (_parsed(f"list({ast.unparse(node)}){part}") for part in ("[:1]", "[-1:]", "[1:]", "[::-1]"))


def _statement_changes(node: ast.stmt) -> Iterator[ast.stmt]:
    yield ast.Pass()
    match node:
        case ast.Return(value=ast.expr() as value):
            yield ast.Expr(value)
        case ast.Break():
            yield ast.Continue()
        case ast.AugAssign():
            yield ast.Assign([node.target], node.value)
        case ast.For() | ast.While():
            yield _with(node, body=[*node.body, ast.Break()])
    body = getattr(node, "body", [])
    for place in range(len(body) - 1):
        if not any(
            isinstance(line, _FUNCTION | ast.ClassDef) or _is_docstring(line) for line in body[place : place + 2]
        ):
            yield _with(node, body=[*body[:place], body[place + 1], body[place], *body[place + 2 :]])


def _expression_changes(node: ast.AST) -> Iterator[ast.AST]:
    match node:
        case ast.Constant(value=bool(value)):
            yield ast.Constant(not value)
        case ast.Constant(value=int(value)):
            yield from (ast.Constant(value + 1), ast.Constant(value - 1))
        case ast.Constant(value=str(value)):
            yield ast.Constant(".2f" if value == ".1f" else "XX")
        case ast.Name(id=name) if name in _NAMES:
            yield ast.Name(_NAMES[name])
        case ast.Name(id="max_steps" | "max_rounds" | "count" | "limit" | "turn" as name, ctx=ast.Load()):
            yield from (_parsed(text) for text in (f"{name} + 1", f"{name} - 1", "3"))
        case ast.Name(id="tools" | "messages" | "history" | "desks" | "reports" as name, ctx=ast.Load()):
            yield from (_parsed(name + part) for part in ("[:1]", "[-1:]"))
        case ast.Compare(ops=[operator]):
            yield from (_with(node, ops=[kind()]) for kind in _OPERATORS.get(type(operator), []))
        case ast.BoolOp():
            yield from node.values
        case ast.BinOp():
            yield from (node.left, node.right)
        case ast.UnaryOp():
            yield node.operand
        case ast.FormattedValue():
            yield ast.Constant("")
        case ast.List(ctx=ast.Load()):
            yield from (_with(node, elts=_without(node.elts, place)) for place in range(len(node.elts)))
        case ast.Dict():
            for place in range(len(node.keys)):
                yield _with(node, keys=_without(node.keys, place), values=_without(node.values, place))
        case ast.Call():
            yield from (_with(node, keywords=_without(node.keywords, place)) for place in range(len(node.keywords)))
            yield from node.args[:1] if not isinstance(node.func, ast.Attribute) else [node.func.value]
        case ast.Attribute(attr="text"):
            yield node.value


def _with(node: Any, **fields: Any) -> Any:
    other = deepcopy(node)
    vars(other).update(fields)
    return other


def _without(items: list[Any], place: int) -> list[Any]:
    return items[:place] + items[place + 1 :]


def _parsed(expression: str) -> ast.expr:
    return ast.parse(expression, mode="eval").body


def _described(original: str, mutant: str) -> str:
    before, after = original.splitlines(), mutant.splitlines()
    edits = [edit for edit in SequenceMatcher(None, before, after).get_opcodes() if edit[0] != "equal"]
    return "; ".join(
        f"{start + 1}: {' '.join(' '.join(after[first:last]).split()) or '(gone)'}"
        for _, start, _, first, last in edits
    )

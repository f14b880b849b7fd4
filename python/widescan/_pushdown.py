"""Divides a query engine's filter between the source and pyarrow.

The engine does not check the rows again, so both parts keep the engine's meaning where pyarrow's
differs: NaN equals itself and is above every number, and for DataFusion a null is neither in a list
nor out of it.
"""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from widescan._expression import (
    JUNCTIONS,
    Call,
    Column,
    Constant,
    Node,
    column_names,
    join,
    to_expression,
    to_tree,
)
from widescan._request import quote_name

_OPERATORS = {
    "equal": "=",
    "not_equal": "<>",
    "less": "<",
    "less_equal": "<=",
    "greater": ">",
    "greater_equal": ">=",
}
_MIRRORED = str.maketrans("<>", "><")
_DEEPEST = 30  # Each level may take the source's parser two of its hundred.


@dataclass(frozen=True)
class Pushdown:
    where: str = ""
    """For the source."""
    residue: pc.Expression | None = None
    """For pyarrow, to apply to what the source returns."""
    residue_columns: tuple[str, ...] = ()


class _UntranslatableError(Exception):
    """The source's filter cannot say exactly the same."""


def divide(filter: pc.Expression | None, schema: pa.Schema, *, sql_lists: bool) -> Pushdown:
    """`sql_lists` says that `is_in` stands for SQL's IN, which is null for a null."""
    if filter is None:
        return Pushdown()
    try:
        tree = to_tree(filter)
    except NotImplementedError:
        return Pushdown(residue=filter, residue_columns=tuple(schema.names))
    if sql_lists:
        tree = _with_sql_lists(tree)

    conditions, rest = [], []
    for conjunct in _conjuncts(tree):
        try:
            conditions.append(_Translator(schema).condition(conjunct, 0))
        except _UntranslatableError:
            rest.append(conjunct)
    where = " AND ".join(conditions)
    if not rest:
        return Pushdown(where)
    residue = _with_ordered_nans(join("and_kleene", rest), schema)
    return Pushdown(where, to_expression(residue), tuple(column_names(residue)))


def _conjuncts(node: Node) -> list[Node]:
    return node.arguments if isinstance(node, Call) and node.function == "and_kleene" else [node]


def _with_sql_lists(node: Node) -> Node:
    if not isinstance(node, Call):
        return node
    if node.function == "is_in":
        unknown = Constant(pa.scalar(None, pa.bool_()))
        return Call("if_else", [Call("is_valid", node.arguments), node, unknown])
    return Call(node.function, list(map(_with_sql_lists, node.arguments)), node.options)


def _with_ordered_nans(node: Node, schema: pa.Schema) -> Node:
    if not isinstance(node, Call):
        return node
    if node.function in _OPERATORS and any(_is_float(side, schema) for side in node.arguments):
        # Where either is NaN, comparing whether each is NaN gives the answer, since true > false.
        nans: list[Node] = [Call("is_nan", [side]) for side in node.arguments]
        return Call("if_else", [Call("or_kleene", nans), Call(node.function, nans), node])
    arguments = [_with_ordered_nans(argument, schema) for argument in node.arguments]
    return Call(node.function, arguments, node.options)


def _is_float(node: Node, schema: pa.Schema) -> bool:
    if not isinstance(node, Column):
        return False
    kind = schema.field(node.path[0]).type
    for name in node.path[1:]:
        kind = kind.field(name).type
    return bool(pa.types.is_floating(kind))


class _Translator:
    """Writes conditions in the language of `--where`."""

    def __init__(self, schema: pa.Schema) -> None:
        self._schema = schema

    def condition(self, node: Node, depth: int) -> str:
        if depth > _DEEPEST:
            raise _UntranslatableError
        match node:
            case Column():
                return self._comparison(node, "=", pa.scalar(True))
            case Call(function, arguments) if function in JUNCTIONS:
                operands = (self.condition(argument, depth + 1) for argument in arguments)
                return "(" + f" {JUNCTIONS[function]} ".join(operands) + ")"
            case Call("invert", [argument]):
                return f"NOT {self.condition(argument, depth + 1)}"
            case Call(function, [Column() as column, Constant(value)]) if function in _OPERATORS:
                return self._comparison(column, _OPERATORS[function], value)
            case Call(function, [Constant(value), Column() as column]) if function in _OPERATORS:
                operator = _OPERATORS[function]
                mirrored = operator if operator == "<>" else operator.translate(_MIRRORED)
                return self._comparison(column, mirrored, value)
            case Call("is_valid", [Column() as column]):
                return f"{self._name(column)} IS NOT NULL"
            case Call("is_null", [Column() as column]) if _tests_only_null(node):
                return f"{self._name(column)} IS NULL"
            case Call("is_in", [Column() as column]):
                return f"({self._membership(node)} AND {self._name(column)} IS NOT NULL)"
            case Call("if_else", [Call("is_valid", [column]), test, Constant(null)]):
                return self._null_or_membership(column, test, null)
            case Call("if_else", [Call("is_null", [column]) as guard, Constant(null), test]) if (
                _tests_only_null(guard)
            ):
                return self._null_or_membership(column, test, null)
        raise _UntranslatableError

    def _null_or_membership(self, column: Node, test: Node, null: pa.Scalar) -> str:
        """How the engines spell SQL's IN."""
        if null.is_valid or not isinstance(test, Call) or test.arguments != [column]:
            raise _UntranslatableError
        return self._membership(test)

    def _membership(self, call: Call) -> str:
        match call:
            case Call("is_in", [Column() as column], options) if options is not None:
                values = list(options["value_set"])
                # Behaviour 0 matches a null only with a null, and _literal() refuses those.
                if values and options["null_matching_behavior"].as_py() == 0:
                    literals = ", ".join(_literal(value, self._type(column)) for value in values)
                    return f"{self._name(column)} IN ({literals})"
        raise _UntranslatableError

    def _comparison(self, column: Column, operator: str, value: pa.Scalar) -> str:
        name, kind = self._name(column), self._type(column)
        condition = f"{name} {operator} {_literal(value, kind)}"
        if pa.types.is_floating(kind) and operator in (">", ">="):
            return f"({condition} OR {name} <> {name})"
        return condition

    def _name(self, column: Column) -> str:
        if len(column.path) > 1:
            raise _UntranslatableError
        return quote_name(column.path[0])

    def _type(self, column: Column) -> pa.DataType:
        field = self._schema.field(column.path[0])
        # The source compares such text as numbers, and an engine as text.
        if (field.metadata or {}).get(b"widescan.text") == b"number":
            raise _UntranslatableError
        return field.type.value_type if pa.types.is_dictionary(field.type) else field.type


def _tests_only_null(call: Call) -> bool:
    return call.options is None or not call.options["nan_is_null"].as_py()


def _literal(value: pa.Scalar, column: pa.DataType) -> str:
    """Only for a value of the column's own family, which means the same under any casting rules."""
    types = pa.types

    def both(*tests: Callable[[pa.DataType], bool]) -> bool:
        return all(any(test(kind) for test in tests) for kind in (value.type, column))

    if not value.is_valid:
        raise _UntranslatableError
    if both(types.is_boolean) or both(types.is_integer):
        return str(value.as_py())
    if both(types.is_decimal):
        return format(value.as_py(), "f")
    if both(types.is_float32, types.is_float64):
        number = value.as_py()
        if math.isfinite(number) and pa.scalar(number, column).as_py() == number:
            return repr(number)
    if both(types.is_string, types.is_large_string, types.is_string_view):
        return "'" + str(value.as_py()).replace("'", "''") + "'"
    if both(types.is_binary, types.is_large_binary, types.is_binary_view):
        return f"X'{value.as_py().hex()}'"
    if both(types.is_date) or both(types.is_timestamp):
        in_utc = value.cast(pa.timestamp(value.type.unit)) if both(types.is_timestamp) else value
        text = in_utc.cast(pa.string()).as_py()
        if re.match(r"(?!0000)\d{4}-", text):
            return f"'{text}'"
    raise _UntranslatableError

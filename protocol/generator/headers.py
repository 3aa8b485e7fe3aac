# SPDX-License-Identifier: MIT
"""Reads C headers with libclang into plain records of functions, structures and constants."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from clang import cindex

Shape = Literal["void", "scalar", "pointer", "function", "array", "struct", "union"]


class GeneratorError(Exception):
    """A header or an annotation that cannot be used; the message says where and why."""


@dataclass(frozen=True)
class CType:
    spelling: str
    canonical: str
    """Without typedefs or a leading const: equal for two names of one type."""
    shape: Shape
    const: bool
    size: int
    target: "CType | None" = None
    """What a pointer points to, or an array's element."""
    length: int = 0
    fields: tuple["Variable", ...] = ()

    def writable(self) -> "CType":
        """The type without its own const, if it has one."""
        if not self.const:
            return self
        trailing = self.spelling.endswith("const")
        plain = self.spelling[: -len("const")] if trailing else self.spelling.removeprefix("const ")
        return replace(self, spelling=plain.strip(), const=False)

    def declare(self, name: str) -> str:
        if "(" in self.spelling or "[" in self.spelling:
            return f"__typeof__({self.spelling}) {name}"
        return f"{self.spelling}{'' if self.spelling.endswith('*') else ' '}{name}"


@dataclass(frozen=True)
class Variable:
    name: str
    type: CType


@dataclass(frozen=True)
class Function:
    name: str
    result: CType
    params: tuple[Variable, ...]

    def prototype(self, name: str | None = None) -> str:
        params = ", ".join(p.type.declare(p.name) for p in self.params) or "void"
        return f"{self.result.declare(name or self.name)}({params})"

    def arguments(self) -> str:
        return ", ".join(p.name for p in self.params)


@dataclass
class Headers:
    functions: dict[str, Function] = field(default_factory=dict)
    typedefs: dict[str, CType] = field(default_factory=dict)
    enums: dict[str, dict[str, int]] = field(default_factory=dict)
    """Each enumeration's constants, by its tag."""


class _Types:
    def __init__(self) -> None:
        self._known: dict[str, CType] = {}
        self._open: set[str] = set()

    def convert(self, written: Any) -> CType:
        if written.spelling not in self._known:
            self._known[written.spelling] = self._convert(written)
        return self._known[written.spelling]

    def _convert(self, written: Any) -> CType:
        kinds: Any = cindex.TypeKind
        real = written.get_canonical()
        canonical = real.spelling.removeprefix("const ").removesuffix("const").strip()
        shape: Shape = "scalar"
        target, length = None, 0
        fields: tuple[Variable, ...] = ()
        if real.kind == kinds.VOID:
            shape = "void"
        elif real.kind in (kinds.FUNCTIONPROTO, kinds.FUNCTIONNOPROTO):
            shape = "function"
        elif real.kind == kinds.POINTER:
            source = written if written.kind == kinds.POINTER else real
            shape, target = "pointer", self.convert(source.get_pointee())
        elif real.kind in (kinds.CONSTANTARRAY, kinds.INCOMPLETEARRAY):
            shape, target = "array", self.convert(real.element_type)
            length = max(real.get_array_size(), 0)
        elif real.kind == kinds.RECORD:
            shape = "union" if real.get_declaration().kind.name == "UNION_DECL" else "struct"
            fields = self._fields(real)
        size = max(real.get_size(), 0)
        const = real.is_const_qualified()
        return CType(written.spelling, canonical, shape, const, size, target, length, fields)

    def _fields(self, record: Any) -> tuple[Variable, ...]:
        if record.spelling in self._open:  # a structure that points to its own kind
            return ()
        self._open.add(record.spelling)
        fields = tuple(Variable(f.spelling, self.convert(f.type)) for f in record.get_fields())
        self._open.remove(record.spelling)
        return fields


def _params(types: _Types, function: Any) -> Iterator[Variable]:
    for index, param in enumerate(function.get_arguments()):
        ctype = types.convert(param.type)
        if ctype.shape == "array":  # a parameter's array is a pointer
            written = param.type if param.type.kind.name.endswith("ARRAY") else None
            element = types.convert((written or param.type.get_canonical()).element_type)
            spelling = f"{element.spelling} *"
            ctype = CType(spelling, f"{element.canonical} *", "pointer", False, 8, element)
        yield Variable(param.spelling or f"arg{index}", ctype)


def read_headers(includes: Sequence[str], flags: Sequence[str]) -> Headers:
    """Parses `includes` as one C file, with the compiler's -I and -D `flags`."""
    source = "".join(f"#include <{name}>\n" for name in includes)
    index: Any = cindex.Index.create()
    unit = index.parse("api.c", args=list(flags), unsaved_files=[("api.c", source)])
    for problem in unit.diagnostics:
        if problem.severity >= cindex.Diagnostic.Error:
            raise GeneratorError(str(problem))

    types, headers = _Types(), Headers()
    for node in unit.cursor.get_children():
        kind, name = node.kind.name, node.spelling
        if kind == "FUNCTION_DECL" and not node.is_definition():
            result = types.convert(node.result_type)
            headers.functions.setdefault(name, Function(name, result, tuple(_params(types, node))))
        elif kind == "TYPEDEF_DECL":
            headers.typedefs[name] = types.convert(node.type)
        elif kind == "ENUM_DECL":
            constants = [c for c in node.get_children() if c.kind.name == "ENUM_CONSTANT_DECL"]
            headers.enums[name] = {c.spelling: c.enum_value for c in constants}
    return headers

"""The table of operations, the verifier and the printer."""

import ast
from pathlib import Path

import pytest

import wavepool_server
from wavepool_server.ir.graph import Node, constant, node
from wavepool_server.ir.ops import Op
from wavepool_server.ir.printer import Printer
from wavepool_server.ir.values import F32, U32, Value, fma, select
from wavepool_server.ir.verifier import InvalidGraph, verify

V1 = node(Op.VGPR, "i32", constant("i32", 1), varying=True)
WIDE, REAL = constant("i64", 1), constant("float", 0)


@pytest.mark.parametrize(
    ("wrong", "why"),
    [
        (node(Op.ADD, "i32", V1, WIDE), "signature"),
        (node(Op.FADD, "i32", V1, V1), "signature"),
        (node(Op.SELECT, "float", V1, REAL, REAL), "signature"),
        (node(Op.ADD, "i32", V1), "takes 2"),
        (node(Op.ZEXT, "i32", WIDE), "widths"),
        (node(Op.BITCAST, "double", V1), "widths"),
        (Node(Op.XOR, "i32", (V1, V1), None, False), "vary"),
        (Node("add", "i32", (V1, V1), None, True), "no such operation"),
    ],
)
def test_the_verifier_finds_a_wrong_node_deep_in_a_graph(wrong, why):
    with pytest.raises(InvalidGraph, match=why):
        verify([node(Op.SAME, wrong.type, wrong)])


def test_the_printer_names_each_value_once():
    x = Value(V1, U32).view(F32)
    value = select(x < 1, fma(x, x, x), x)
    verify([value.node])
    printer = Printer()
    assert printer(value.node) == "%3"
    assert printer.lines == [
        "  %0 = bitcast <float> v1",
        "  %1 = fcmp [olt] <i1> %0, 0x3f800000",
        "  %2 = fma <float> %0, %0, %0",
        "  %3 = select <float> %1, %2, %0",
    ]


def test_no_code_names_an_operation_by_a_string():
    def has_string(tree):
        return any(isinstance(n, ast.Constant) and isinstance(n.value, str) for n in [tree, *getattr(tree, "elts", ())])

    found = []
    for path in Path(wavepool_server.__file__).parent.rglob("*.py"):
        for n in ast.walk(ast.parse(path.read_text())):
            compared = isinstance(n, ast.Compare) and getattr(n.left, "attr", None) == "op"
            built = isinstance(n, ast.Call) and ast.unparse(n.func) in ("node", "Node", "graph.node")
            if (compared and any(map(has_string, n.comparators))) or (built and has_string(n.args[0])):
                found.append(f"{path}:{n.lineno}")
    assert found == []

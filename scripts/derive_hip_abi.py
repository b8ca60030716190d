"""Writes the HIP runtime's abi.py: each `abi.NAME` that the runtime uses, as clang reads it in our HIP headers."""

import json
import re
import subprocess
from pathlib import Path

from wavepool._runtimes.hip import exports
from wavepool._toolchain.tools import Tools

RUNTIME = Path(exports.__file__).parent
PREAMBLE = '''"""HIP's constants and structures. scripts/derive_hip_abi.py writes this from the headers."""

import ctypes
from enum import IntEnum
'''
SCALARS = {
    "char": "c_char",
    "unsigned char": "c_uint8",
    "unsigned short": "c_uint16",
    "int": "c_int32",
    "unsigned int": "c_uint32",
    "uint32_t": "c_uint32",
    "long long": "c_int64",
    "unsigned long long": "c_uint64",
    "size_t": "c_uint64",
    "float": "c_float",
}


def clang(*options):
    command = [*Tools.find().clang, *exports.header_options(), *options, "-"]
    return subprocess.run(command, input=exports.INCLUDES, capture_output=True, text=True, check=True).stdout


def children(node, kind):
    return [child for child in node.get("inner", ()) if child["kind"] == kind]


def declaration_id(node):
    """Of the structure or enumeration that a typedef names."""
    return node["decl"]["id"] if "decl" in node else declaration_id(node["inner"][0]) if "inner" in node else None


def enumerators(enum):
    value = -1
    for constant in children(enum, "EnumConstantDecl"):
        stated = re.search(r'"value": "(\d+)"', json.dumps(constant))
        value = int(stated[1]) if stated else value + 1
        yield constant["name"], value


class Headers:
    def __init__(self):
        unit = json.loads(clang("-fsyntax-only", "-Xclang", "-ast-dump=json"))
        by_id = {node["id"]: node for node in unit["inner"]}
        self.typedefs = {node["name"]: node for node in children(unit, "TypedefDecl")}
        self.types = {name: by_id.get(declaration_id(node)) for name, node in self.typedefs.items()}
        self.constants = {name: value for enum in children(unit, "EnumDecl") for name, value in enumerators(enum)}
        for name, value in re.findall(r"#define (\w+) \(?(?:\([\w *]+\))?(-?(?:0x)?\d+)\)?\n", clang("-E", "-dM")):
            self.constants[name] = int(value, 0)
        self.classes = {}

    def ctype(self, spelling):
        if array := re.fullmatch(r"(.+)\[(\d+)\]", spelling):
            return f"{self.ctype(array[1])} * {array[2]}"
        if spelling in SCALARS:
            return f"ctypes.{SCALARS[spelling]}"
        if "*" in spelling or "*" in self.typedefs[spelling]["type"]["qualType"]:
            return "ctypes.c_uint64"
        if self.types[spelling]["kind"] == "EnumDecl":
            return "ctypes.c_uint32"
        self.define(spelling)
        return spelling

    def define(self, name):
        node = self.types[name]
        if node["kind"] == "EnumDecl":
            members = "".join(f"    {member} = {value}\n" for member, value in enumerators(node))
            self.classes[name] = f"class {name}(IntEnum):\n{members}"
        else:
            self.define_record(name, node)

    def define_record(self, name, node):
        fields, anonymous = "", ""
        for field in children(node, "FieldDecl"):
            if "name" not in field:
                self.define_record(f"_{name}_union", children(node, "RecordDecl")[0])
                anonymous = '    _anonymous_ = ("union",)\n'
                fields += f'        ("union", _{name}_union),\n'
                continue
            bits = f", {field['inner'][0]['value']}" if field.get("isBitfield") else ""
            fields += f'        ("{field["name"]}", {self.ctype(field["type"]["qualType"])}{bits}),\n'
        base = "Union" if node["tagUsed"] == "union" else "Structure"
        self.classes[name] = f"class {name}(ctypes.{base}):\n{anonymous}    _fields_ = (\n{fields}    )\n"


def derive():
    headers = Headers()
    sources = "".join(path.read_text() for path in RUNTIME.rglob("*.py"))
    used = sorted(set(re.findall(r"\babi\.((?:hip|HIP|dim3)\w*)", sources)))
    constants = "".join(f"{name} = {headers.constants[name]}\n" for name in used if name in headers.constants)
    for name in used:
        if name not in headers.constants:
            headers.define(name)
    return "\n\n".join([f"{PREAMBLE}\n# fmt: off\n{constants}", *headers.classes.values()])


if __name__ == "__main__":
    (RUNTIME / "abi.py").write_text(derive())

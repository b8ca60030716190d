"""C++ names."""

from multi_demangle import DemangleOptions, demangle_symbol


def demangle(name: str) -> str:
    """`void ns::scale<float>(float*)`. A name that is not C++, or would grow too long, stays as it is."""
    return demangle_symbol(name) if _is_mangled(name) else name


def plain_name(name: str) -> str:
    """`ns::scale<float>`."""
    return demangle_symbol(name, DemangleOptions.name_only()) if _is_mangled(name) else name


def _is_mangled(name: str) -> bool:
    return name.startswith("_Z") and len(name) <= 4096

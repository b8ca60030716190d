"""The source-level debugger: breakpoints, stepping and variables, on the engine's control of single waves."""

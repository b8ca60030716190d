"""The front ends of the debugger: a prompt, and the Debug Adapter Protocol."""

"""The objects of the Python API. Each module imports only those beneath it in the contract in pyproject.toml.

So an object knows its owner by a base class that holds the owner's facts: `AgentInfo` or `KernelInfo`.
"""

"""The HSA model: agents, queues, the packet processor and loaded modules."""

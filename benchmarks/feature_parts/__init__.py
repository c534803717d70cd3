"""The public features, their inputs, and the process that times one."""

"""Worker processes, for work that may crash or hang: `translate`'s passes and `verify`'s driver."""

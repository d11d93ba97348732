"""Reading a POSIX shell text, and making it report every failure that its author would count."""

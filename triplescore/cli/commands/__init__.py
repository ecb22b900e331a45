"""One thin file for each command. It holds a function, or a group, of the same name."""

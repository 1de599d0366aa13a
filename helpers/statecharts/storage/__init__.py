"""How a machine's values are carried through its subgraphs, and stored. No lesson needs you to read it."""

"""The course in other languages. English is the one source, and each language is one gettext catalogue."""

"""The web services behind the live tools."""

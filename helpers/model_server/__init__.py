"""A chat model on this computer, behind the OpenAI chat protocol. Needs the `local` extra."""

"""What keeps an agent and its threads safe when things go wrong. No lesson needs you to read it."""

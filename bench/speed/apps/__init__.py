"""Real apps from npm, showing generated text."""
